#include "cli/launch/launch.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/elf/patch_choice.h"
#include "base/error.h"
#include "base/filter/filter.h"
#include "base/launch_marks.h"
#include "base/mapped_file.h"
#include "base/programs/process.h"
#include "base/programs/program.h"
#include "base/run_id.h"
#include "base/text.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;

bool StartsWithSleds(const ProgramFile& program) {
  return program.has_sleds ||
         std::ranges::any_of(FindStartupLibraries(program).paths,
                             [](const std::string& path) { return InspectProgram(path).has_sleds; });
}

bool IsWorthPatching(const ProgramFile& program) { return !IsLauncher(fs::canonical(program.path).native()); }

bool StartsWithChosenModule(const ProgramFile& program, std::string_view patterns) {
  PatchChoice choice = PatchChoiceFor(program, patterns);
  const auto is_chosen = [&](const std::string& path) {
    return choice.Judge(path, fs::canonical(path).native()) == ModuleVerdict::kPatched ||
           InspectProgram(path).has_sleds;
  };
  return is_chosen(program.path) || std::ranges::any_of(FindStartupLibraries(program).paths, is_chosen);
}

// The first wanted program among the arguments of a launcher such as taskset.
std::optional<ProgramFile> FindLaunchedProgram(const Words& command, bool (*is_wanted)(const ProgramFile&)) {
  for (const std::string& argument : std::span(command).subspan(1)) {
    const std::optional<std::string> path = FindProgram(argument);
    if (!path) continue;
    try {
      ProgramFile program = InspectProgram(*path);
      if (program.kind != ProgramFile::Kind::kLibrary && is_wanted(program)) return program;
    } catch (const Error&) {
      continue;  // A data file that happens to be executable.
    }
  }
  return std::nullopt;
}

bool RunsOtherCode(const ProgramFile& program) {
  const std::string name = fs::canonical(program.path).filename();
  return program.kind == ProgramFile::Kind::kScript || name.starts_with("python") || name.starts_with("pypy");
}

void RequirePreloadable(const ProgramFile& program) {
  if (const auto obstacle = ObstacleToPreloading(program)) throw Error(*obstacle);
}

void Tell(const std::string& notice) { std::fprintf(stderr, "flip: %s\n", Printable(notice).c_str()); }

// `name` is what the user has called the program.
void TellWhatIsNotPatched(const ProgramFile& program, const std::string& name, std::string_view patterns) {
  if (!IsWorthPatching(program)) {
    if (PatchChoice(nullptr, patterns).Judge(program.path, fs::canonical(program.path).native()) ==
        ModuleVerdict::kLauncher)
      Tell("only the programs that " + name + " starts are patched; --patch-modules can add it");
  } else if (program.kind == ProgramFile::Kind::kDynamic && !StartsWithChosenModule(program, patterns)) {
    Tell("--patch-modules chooses nothing that " + name +
         " loads at start-up, so only its plug-ins and the programs that it starts can be profiled");
  }
}

void RequireOtherCode(const ProgramFile& program, const std::string& name) {
  if (program.uses_device) return Tell(name + " has no sleds, so its own functions are only sampled");
  if (RunsOtherCode(program)) {
    return Tell(
        name +
        " has no sleds itself, so only named regions, kernels, and code with sleds that it loads or starts, "
        "are profiled");
  }
  if (const Words missing = FindStartupLibraries(program).missing; !missing.empty()) {
    throw Error(MissingLibraryMessage(program.path, missing.front()));
  }
  throw Error(NoSledsMessage(program.path) +
              ", or pass --allow-no-sleds if the sleds are in plug-ins or in programs that it starts");
}

// The path of the program that the profile will be about.
std::string ProfiledProgram(const Words& command, const std::string& path, const Settings& settings) {
  const ProgramFile program = InspectProgram(path);
  const auto is_wanted = settings.patch_binary ? IsWorthPatching : StartsWithSleds;
  const bool is_profiled = is_wanted(program);
  // A static launcher still passes LD_PRELOAD on; a privileged one does not.
  if (const auto launched =
          is_profiled || program.privileged ? std::nullopt : FindLaunchedProgram(command, is_wanted)) {
    RequirePreloadable(*launched);
    return launched->path;
  }
  if (program.kind == ProgramFile::Kind::kLibrary) {
    throw Error(path + " is a shared library; run the program that loads it");
  }
  RequirePreloadable(program);
  if (settings.patch_binary) {
    TellWhatIsNotPatched(program, command.front(), settings.patch_modules);
  } else if (!is_profiled) {
    RequireOtherCode(program, command.front());
  }
  return path;
}

void SetVariable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::string JoinPaths(std::string_view first, std::string_view second) {
  return std::string(first).append(first.empty() || second.empty() ? "" : ":").append(second);
}

std::string ChooseRun() {
  // Only rank 1 says so: once is enough, and a job of a single rank has one profile anyway.
  if (const std::optional<Rank> rank = RankFromLauncher(); rank && rank->run.empty() && rank->rank == 1) {
    Tell(
        "the launcher does not say which job this is, so each rank writes a profile of its own; give the job "
        "a name of its own with --run");
  }
  return NewRunId();
}

// The program may change directory before it starts another.
void MakePathsAbsolute(const Settings& settings) {
  if (!settings.filter_path.empty()) SetVariable(kFilterVariable, fs::absolute(settings.filter_path));
  // A plain word such as `energy` is one of FLIP's tools, whatever file lies here.
  const std::string tool = SplitTool(settings.tool).name;
  if (tool.find_first_of("/.") != std::string::npos && IsRegularFile(tool))
    SetVariable(kToolVariable, fs::absolute(settings.tool));
  const std::string_view cache = EnvironmentVariable(kPatchCacheVariable);
  if (!cache.empty() && !EqualsIgnoringCase(Trim(cache), "off"))
    SetVariable(kPatchCacheVariable, fs::absolute(cache));
}

// LD_PRELOAD is split at spaces and colons, LD_LIBRARY_PATH at colons and semicolons, and neither has
// escapes.
void PreloadRuntime() {
  const fs::path library = InstalledFile("libflip.so");
  const std::string directory = library.parent_path();
  const bool has_space = directory.find(' ') != std::string::npos;
  if (directory.find_first_of(has_space ? ":;" : ":") != std::string::npos) {
    throw Error("the loader cannot preload " + library.string() +
                ", because it splits paths at colons and semicolons; move FLIP to a directory without them");
  }
  if (has_space) SetVariable("LD_LIBRARY_PATH", JoinPaths(EnvironmentVariable("LD_LIBRARY_PATH"), directory));
  SetVariable("LD_PRELOAD", JoinPaths((has_space ? library.filename() : library).native(),
                                      EnvironmentVariable("LD_PRELOAD")));
}

// Empty for a file that only the kernel or the shell can make sense of.
std::optional<ProgramFile> InspectIfPossible(const std::string& path) {
  try {
    return InspectProgram(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// What the runtime cannot do or say itself, because it never gets to run.
void PrepareFor(const ProgramFile& program) {
  if (const auto obstacle = ObstacleToPreloading(program)) Tell(*obstacle);
  // A program's own __asan_default_options hides the one in libflip.so, but ASAN_OPTIONS still counts.
  if (program.sets_asan_options)
    SetVariable("ASAN_OPTIONS", JoinPaths(kAsanAfterFlip, EnvironmentVariable("ASAN_OPTIONS")));
}

}  // namespace

void Launch(const Words& command, const Settings& settings, const LaunchOptions& options) {
  if (!settings.filter_path.empty()) Filter::Load(settings.filter_path);
  MakePathsAbsolute(settings);
  const std::string path = RequireProgram(command.front());
  const fs::path profiled = options.allow_no_sleds ? path : ProfiledProgram(command, path, settings);
  const std::string default_output = profiled.filename().string() + ".flip";
  SetVariable(kOutputVariable,
              fs::absolute(settings.output_path.empty() ? default_output : settings.output_path));
  SetVariable(kRunVariable, options.run.empty() ? ChooseRun() : options.run);
  SetVariable(kFirstProcessVariable, std::to_string(getpid()));
  if (const std::optional<ProgramFile> program = InspectIfPossible(profiled)) PrepareFor(*program);
  PreloadRuntime();
  Exec(command);
}

}  // namespace flip::cli
