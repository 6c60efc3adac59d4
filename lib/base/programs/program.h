// What can be told about a program without running it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/elf/patch_choice.h"

namespace flip {

struct ProgramFile {
  enum class Kind { kDynamic, kStatic, kLibrary, kScript };

  std::string path;
  Kind kind = Kind::kScript;
  bool has_sleds = false;    // In this file, whatever its libraries have.
  bool uses_device = false;  // It has CUDA kernels, or needs CUDA's or OpenMP's library for devices.
  bool privileged = false;   // Set-user-ID, set-group-ID or with capabilities: the loader ignores LD_PRELOAD.
  bool sets_asan_options = false;  // It exports __asan_default_options.
  std::string loader;
};

// Throws Error unless the file is a #! script or ELF that FLIP can read.
ProgramFile InspectProgram(const std::string& path);

struct StartupLibraries {
  std::vector<std::string> paths;
  std::vector<std::string> missing;
};

// Asks the dynamic loader, as ldd does, so RUNPATH and the environment count as they will in a run.
StartupLibraries FindStartupLibraries(const ProgramFile& program);

// Not for a script. Throws Error.
PatchChoice PatchChoiceFor(const ProgramFile& program, std::string_view patterns);

// Why libflip.so cannot be loaded into the program, with the remedy.
std::optional<std::string> ObstacleToPreloading(const ProgramFile& program);

std::string NoSledsMessage(const std::string& path);
std::string MissingLibraryMessage(const std::string& path, const std::string& library);

}  // namespace flip
