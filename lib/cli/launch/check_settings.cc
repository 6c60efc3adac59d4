#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/elf/elf_image.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/programs/process.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/launch/check.h"
#include "format/records.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;

void CheckTool(const std::string& name) {
  if (IsRegularFile(name)) return;
  if (name.find('/') == std::string::npos) {
    const fs::path shipped = InstalledFile("flip") / "tools" / (LowerCase(name) + ".so");
    // The program's loader may find a library by its name.
    if (IsRegularFile(shipped) || name.find(".so") != std::string::npos) return;
  }
  Refuse(kToolVariable, name, "is not cyg, energy or the path of a shared library");
}

void CheckCompilerRtIsLinked(const std::string& path) {
  const MappedFile file(path);
  const ElfImage image(file.bytes(), path);
  const std::optional<ElfSection> exported_names = image.FindSection(".dynstr");
  if (exported_names && AsText(exported_names->bytes).find("flip_xray_link") == std::string_view::npos) {
    throw Error(kEngineVariable + (": the compiler-rt engine is not linked into " + path) +
                "; link it with `flip cc --engine compiler-rt`");
  }
}

void CheckOutput(const std::string& setting) {
  const auto refuse = [&](const std::string& fault) {
    throw Error(kOutputVariable + (": cannot write the profile " + setting) + ": " + fault +
                "; choose another path");
  };
  fs::path path = fs::absolute(setting);
  if (!path.has_filename()) path = path.parent_path();
  std::error_code ignored;
  const bool is_empty_directory = fs::is_directory(path, ignored) && fs::is_empty(path, ignored);
  if (fs::exists(path, ignored) && !is_empty_directory && !IsRegularFile(path / format::kRunFile))
    refuse("something that is not a profile is in the way");
  // A run renames an earlier profile, and so writes to the parent. With "/." access() fails on a plain file.
  const fs::path changed = (is_empty_directory ? path : path.parent_path()) / ".";
  if (access(changed.c_str(), W_OK) != 0) refuse(std::strerror(errno));
}

}  // namespace

void CheckSettings(const Settings& settings, const ProgramFile& program) {
  if (!settings.tool.empty()) CheckTool(SplitTool(settings.tool).name);
  // For a library it is up to the program that loads it.
  if (settings.engine == EngineChoice::kCompilerRt && program.kind == ProgramFile::Kind::kDynamic)
    CheckCompilerRtIsLinked(program.path);
  if (!settings.output_path.empty()) CheckOutput(settings.output_path);
}

}  // namespace flip::cli
