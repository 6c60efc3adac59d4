// The FLIP_* variables. One table says how `flip run`, `flip check` and the runtime read each, which flag
// sets it, and what --help and the man page say of it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace flip {

inline constexpr const char* kTargetVariable = "FLIP_OVERHEAD_TARGET";
inline constexpr const char* kFilterVariable = "FLIP_FILTER";
inline constexpr const char* kMetricsVariable = "FLIP_METRICS";
inline constexpr const char* kOutputVariable = "FLIP_OUTPUT";
inline constexpr const char* kSnapshotVariable = "FLIP_SNAPSHOT_INTERVAL";
inline constexpr const char* kCopyLimitVariable = "FLIP_COPY_LIMIT";
inline constexpr const char* kEngineVariable = "FLIP_ENGINE";
inline constexpr const char* kMpiVariable = "FLIP_MPI";
inline constexpr const char* kGpuVariable = "FLIP_GPU";
inline constexpr const char* kClockVariable = "FLIP_CLOCK";
inline constexpr const char* kTraceVariable = "FLIP_TRACE";
inline constexpr const char* kTraceLimitVariable = "FLIP_TRACE_LIMIT";
inline constexpr const char* kToolVariable = "FLIP_TOOL";
inline constexpr const char* kPausedVariable = "FLIP_PAUSED";
inline constexpr const char* kPatchBinaryVariable = "FLIP_PATCH_BINARY";
inline constexpr const char* kPatchModulesVariable = "FLIP_PATCH_MODULES";
inline constexpr const char* kStressVariable = "FLIP_STRESS";
// Only the planner of patches reads it.
inline constexpr const char* kPatchCacheVariable = "FLIP_PATCH_CACHE";
// Set by FLIP itself: processes that inherit one value write into one profile.
inline constexpr const char* kRunVariable = "FLIP_RUN";

enum class EngineChoice { kAuto, kNative, kCompilerRt };
enum class MpiChoice { kAuto, kDisabled, kOpenMpi, kMpich };
enum class ClockChoice { kAuto, kMonotonic };

struct Settings {
  std::optional<double> target = 0.03;  // A fraction; empty for no target, which times everything.
  std::string filter_path;              // Empty without a filter.
  std::string metrics;                  // Names of events and groups, which only flip-papi can check.
  std::string output_path;              // Empty for PROGRAM.flip.
  std::optional<double> snapshot_interval_s = 10;  // Empty if snapshots are disabled.
  uint64_t copy_limit_bytes = 1 << 30;             // For the run's copies of its binaries.
  EngineChoice engine = EngineChoice::kAuto;
  MpiChoice mpi = MpiChoice::kAuto;
  bool gpu = true;
  ClockChoice clock = ClockChoice::kAuto;
  bool trace = false;
  uint64_t trace_limit_bytes = 256 << 20;  // For each process.
  std::string tool;                        // See SplitTool(). Empty without one.
  bool paused = false;
  bool patch_binary = false;
  std::string patch_modules;  // Patterns for PatchChoice.
  bool stress = false;        // Change tiers without pause, whatever it costs. For testing.
};

struct Setting {
  const char* variable;
  const char* flags = nullptr;       // As in "-o,--output". Null if there is only the variable.
  const char* value_name = nullptr;  // Null for a switch, whose flag sets the variable to 1.
  const char* help = nullptr;
  // Checks the text and stores its value. `origin` names the flag or the variable in an Error.
  void (*read)(Settings& settings, std::string_view text, std::string_view origin);
  const char* implies = nullptr;  // A switch that the flag sets too.
};

std::span<const Setting> AllSettings();  // In the order of `flip run --help`.

// These throw Error. `origin` names the flag or variable in the message.
std::optional<double> ParseTarget(std::string_view text, std::string_view origin);
std::optional<double> ParseInterval(std::string_view text, std::string_view origin);
EngineChoice ParseEngine(std::string_view text, std::string_view origin);

// Throws Error. An empty variable counts as unset.
Settings SettingsFromEnvironment();

struct ToolSetting {
  std::string name;
  std::string arguments;
};

// From NAME:ARGUMENTS. A path may have colons of its own, so it looks which file exists.
ToolSetting SplitTool(std::string_view setting);

// Empty if it is unset.
std::string_view EnvironmentVariable(const char* name);

}  // namespace flip
