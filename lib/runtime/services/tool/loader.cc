#include "runtime/services/tool/loader.h"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/settings.h"
#include "base/text.h"
#include "runtime/modules/loader.h"

namespace flip::runtime {
namespace {

// Programs that this one starts may run elsewhere.
void MakeAbsolute(std::string& path) {
  std::array<char, PATH_MAX> absolute;
  if (realpath(path.c_str(), absolute.data()) != nullptr) path = absolute.data();
}

std::string ShippedPath(std::string_view name) {
  return InstalledPath("flip/tools/" + LowerCase(name) + ".so");
}

}  // namespace

LoadedTool LoadTool(std::string_view setting) {
  const auto [name, arguments] = SplitTool(setting);
  LoadedTool tool{.definition = nullptr, .name = name, .arguments = arguments};
  const std::string shown = "the tool " + Quoted(tool.name);
  std::string path = ShippedPath(tool.name);
  if (tool.name.find('/') != std::string::npos || !IsRegularFile(path)) {
    MakeAbsolute(tool.name);
    path = tool.name;
  } else if (path == ShippedPath("cyg") && !tool.arguments.starts_with('/')) {
    MakeAbsolute(tool.arguments);
  }

  // Binding now keeps the loader's locks out of the tool's events.
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error("cannot load " + shown + ": " + (path.empty() ? "it has no name" : Printable(dlerror())) +
                "; give --tool or FLIP_TOOL cyg, energy or the path of a shared library");
  }
  tool.definition = static_cast<const flip_tool*>(dlsym(library, "flip_tool_definition"));
  if (tool.definition == nullptr) {
    throw Error(shown + " does not define flip_tool_definition; see flip/tool.h, or use cyg:" +
                Printable(path) + " if it has __cyg_profile_func_enter");
  }
  if (const uint32_t version = tool.definition->version; version == 0 || version > FLIP_TOOL_VERSION) {
    throw Error(shown + " is for version " + std::to_string(version) +
                " of the interface, and this FLIP has " + std::to_string(FLIP_TOOL_VERSION) +
                "; rebuild it with this FLIP's flip/tool.h and FLIP_TOOL_VERSION");
  }
  return tool;
}

}  // namespace flip::runtime
