#include "runtime/life/loading/module_filter.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/elf/source_plugin.h"
#include "base/error.h"
#include "base/names/large_stack.h"
#include "runtime/hooks/service.h"
#include "runtime/modules/loader.h"

namespace flip::runtime {
namespace {

// The DWARF reader is closed again at once, so that the program never finds its libraries loaded.
std::vector<std::string> SourceFiles(const Module& module) {
  void* plugin = dlopen(InstalledPath("flip/libflip-sources.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  auto* find_files = reinterpret_cast<decltype(&flip_source_files)>(
      plugin != nullptr ? dlsym(plugin, "flip_source_files") : nullptr);
  if (find_files == nullptr) {
    throw Error(std::string("the filter has file rules, which need ") + dlerror() + "; reinstall FLIP");
  }
  std::vector<uint32_t> addresses(module.sleds.functions.size());
  std::ranges::transform(module.sleds.functions, addresses.begin(), &SledFunction::address);
  std::vector<std::string> files(addresses.size());
  find_files(
      module.path.c_str(), addresses.data(), addresses.size(),
      [](void* list, size_t index, const char* file) {
        (*static_cast<std::vector<std::string>*>(list))[index] = file;
      },
      &files);
  dlclose(plugin);
  return files;
}

}  // namespace

std::vector<bool> ExcludedFunctions(Filter& filter, const Module& module) {
  // A filter that lists the functions to keep would otherwise drop all of a service's wrappers.
  if (AskServices<&Service::owns_module>(module)) return std::vector<bool>(module.sleds.functions.size());
  std::vector<bool> excluded;
  OnLargeStack([&] {
    const std::vector<std::string> files =
        filter.NeedsSourceFiles() ? SourceFiles(module) : std::vector<std::string>();
    excluded = filter.Excluded(module.image.value(), module.sleds, files);
  });
  return excluded;
}

}  // namespace flip::runtime
