// The FLIP_* variables, read the same way by `flip run`, `flip check` and the runtime.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace flip {

inline constexpr const char* kTargetVariable = "FLIP_OVERHEAD_TARGET";
inline constexpr const char* kFilterVariable = "FLIP_FILTER";
inline constexpr const char* kMetricsVariable = "FLIP_METRICS";
inline constexpr const char* kOutputVariable = "FLIP_OUTPUT";
inline constexpr const char* kSnapshotVariable = "FLIP_SNAPSHOT_INTERVAL";
inline constexpr const char* kEngineVariable = "FLIP_ENGINE";
inline constexpr const char* kMpiVariable = "FLIP_MPI";
inline constexpr const char* kClockVariable = "FLIP_CLOCK";
inline constexpr const char* kTraceVariable = "FLIP_TRACE";
inline constexpr const char* kTraceLimitVariable = "FLIP_TRACE_LIMIT";
inline constexpr const char* kToolVariable = "FLIP_TOOL";
inline constexpr const char* kPausedVariable = "FLIP_PAUSED";
inline constexpr const char* kPatchBinaryVariable = "FLIP_PATCH_BINARY";
inline constexpr const char* kStressVariable = "FLIP_STRESS";
// Set by FLIP itself: processes that inherit one value write into one profile.
inline constexpr const char* kRunVariable = "FLIP_RUN";

enum class EngineChoice { kAuto, kNative, kCompilerRt };
enum class MpiChoice { kAuto, kOff, kOpenMpi, kMpich };
enum class ClockChoice { kAuto, kMonotonic };

struct Settings {
  std::optional<double> target = 0.03;  // A fraction; empty for `off`, which times everything.
  std::string filter_path;              // Empty without a filter.
  std::string metrics;                  // Names of events and groups, which only flip-papi can check.
  std::string output_path;              // Empty for PROGRAM.flip.
  std::optional<double> snapshot_interval_s = 10;  // Empty for `off`.
  EngineChoice engine = EngineChoice::kAuto;
  MpiChoice mpi = MpiChoice::kAuto;
  ClockChoice clock = ClockChoice::kAuto;
  bool trace = false;
  uint64_t trace_limit_bytes = 256 << 20;  // For each process.
  std::string tool;                        // Empty without one.
  bool paused = false;
  bool patch_binary = false;
  bool stress = false;  // Change tiers without pause, whatever it costs. For testing.
};

// These throw Error. `origin` names the flag or variable in the message.
std::optional<double> ParseTarget(std::string_view text, std::string_view origin);
std::optional<double> ParseInterval(std::string_view text, std::string_view origin);
uint64_t ParseTraceLimit(std::string_view text, std::string_view origin);
EngineChoice ParseEngine(std::string_view text, std::string_view origin);
MpiChoice ParseMpi(std::string_view text, std::string_view origin);

// Throws Error. An empty variable counts as unset.
Settings SettingsFromEnvironment();

}  // namespace flip
