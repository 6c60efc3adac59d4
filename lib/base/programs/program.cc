#include "base/programs/program.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>
#include <sstream>

#include "base/elf/elf_image.h"
#include "base/elf/sled_map.h"
#include "base/mapped_file.h"
#include "base/programs/process.h"
#include "base/text.h"

namespace flip {
namespace {

bool IsPrivileged(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  constexpr mode_t kSetGroup = S_ISGID | S_IXGRP;
  return (status.st_mode & S_ISUID) != 0 || (status.st_mode & kSetGroup) == kSetGroup ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

}  // namespace

ProgramFile InspectProgram(const std::string& path) {
  ProgramFile program;
  program.path = path;
  const MappedFile file(path);
  if (AsText(file.bytes()).starts_with("#!")) return program;
  const ElfImage image(file.bytes(), path);
  program.loader = image.Interpreter();
  program.kind = ProgramFile::Kind::kDynamic;
  if (program.loader.empty()) {
    program.kind = image.IsSharedLibrary() ? ProgramFile::Kind::kLibrary : ProgramFile::Kind::kStatic;
  }
  program.has_sleds = HasSledMap(image);
  program.privileged = IsPrivileged(path);
  const std::string_view names = AsText(image.BytesOf(".dynstr"));
  program.sets_asan_options = HasPart(names, "__asan_default_options");
  program.uses_device = image.FindSection(".nv_fatbin") || HasPart(names, "libcuda.so") ||
                        HasPart(names, "libcudart.so") || HasPart(names, "libomptarget.so");
  return program;
}

StartupLibraries FindStartupLibraries(const ProgramFile& program) {
  StartupLibraries libraries;
  if (program.kind == ProgramFile::Kind::kScript || program.kind == ProgramFile::Kind::kStatic)
    return libraries;
  const std::string loader =
      program.loader.empty() ? InspectProgram("/proc/self/exe").loader : program.loader;
  // The loader takes $ORIGIN from the path that it is given, while a real run follows symbolic links first.
  std::istringstream lines(
      OutputOf({loader, std::filesystem::canonical(program.path)}, {"LD_TRACE_LOADED_OBJECTS=1"})
          .value_or(""));
  // A line is "NAME => PATH (0xADDRESS)", "PATH (0xADDRESS)" or "NAME => not found".
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view kArrow = " => ";
    const std::string_view entry = Trim(std::string_view(line).substr(0, line.rfind(" (0x")));
    const size_t arrow = entry.find(kArrow);
    const std::string_view path =
        arrow == std::string_view::npos ? entry : entry.substr(arrow + kArrow.size());
    if (path == "not found") {
      libraries.missing.emplace_back(entry.substr(0, arrow));
    } else if (IsRegularFile(std::string(path))) {
      libraries.paths.emplace_back(path);
    }
  }
  return libraries;
}

PatchChoice PatchChoiceFor(const ProgramFile& program, std::string_view patterns) {
  const MappedFile file(program.path);
  const ElfImage image(file.bytes(), std::filesystem::canonical(program.path).native());
  return PatchChoice(program.kind == ProgramFile::Kind::kLibrary ? nullptr : &image, patterns);
}

std::optional<std::string> ObstacleToPreloading(const ProgramFile& program) {
  if (program.privileged) {
    return program.path +
           " is setuid, setgid or has capabilities, so the loader will not add FLIP to it; profile a plain "
           "copy";
  }
  if (program.kind == ProgramFile::Kind::kStatic) {
    return program.path + " is statically linked, so FLIP cannot be loaded into it; link it without -static";
  }
  return std::nullopt;
}

std::string MissingLibraryMessage(const std::string& path, const std::string& library) {
  return path + " needs " + library + ", which the loader cannot find; check LD_LIBRARY_PATH";
}

std::string NoSledsMessage(const std::string& path) {
  return path +
         " has no sleds, and nor has any library that it loads at start-up; compile and link it with flip cc "
         "or use --patch-binary";
}

}  // namespace flip
