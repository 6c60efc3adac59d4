#include "base/settings.h"

#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"

namespace flip {
namespace {

constexpr double kMaxTargetPercent = 10000;
constexpr double kMinTraceBytes = 0x1p14;
constexpr double kMaxTraceBytes = 0x1p40;
constexpr double kMinIntervalS = 0.001;
constexpr double kMaxIntervalS = 7 * 24 * 3600;

template <typename Choice>
Choice ParseChoice(std::string_view text, std::string_view origin,
                   std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (EqualsIgnoringCase(Trim(text), name)) return choice;
    names.append(names.empty() ? "" : ", ").append(name);
  }
  Refuse(origin, text, "is not one of " + names);
}

const char* Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

bool IsSwitchedOn(const char* variable) {
  const char* text = Variable(variable);
  return text != nullptr && ParseChoice<bool>(text, variable, {{"0", false}, {"1", true}});
}

}  // namespace

std::optional<double> ParseTarget(std::string_view text, std::string_view origin) {
  if (EqualsIgnoringCase(Trim(text), "off")) return std::nullopt;
  const std::optional<double> percent = ParsePercent(text, origin);
  if (!percent) {
    Refuse(origin, text,
           "is not an overhead target; give a percentage such as 3%, 0 to only count and sample, or off to "
           "time everything");
  }
  if (*percent > kMaxTargetPercent) Refuse(origin, text, "is above 10000%; use off to time everything");
  return *percent / 100;
}

std::optional<double> ParseInterval(std::string_view text, std::string_view origin) {
  if (EqualsIgnoringCase(Trim(text), "off")) return std::nullopt;
  const std::optional<double> seconds =
      ParseQuantity(text, origin, {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}});
  if (!seconds) {
    Refuse(origin, text, "is not an interval; give seconds, a time such as 50ms, 2s or 5m, or off");
  }
  if (*seconds < kMinIntervalS || *seconds > kMaxIntervalS) {
    Refuse(origin, text, "is not between 1ms and 168h; use off for no periodic snapshots");
  }
  return seconds;
}

uint64_t ParseTraceLimit(std::string_view text, std::string_view origin) {
  const std::optional<double> bytes = ParseQuantity(text, origin,
                                                    {{"", 1},
                                                     {"K", 0x1p10},
                                                     {"KiB", 0x1p10},
                                                     {"kB", 1e3},
                                                     {"M", 0x1p20},
                                                     {"MiB", 0x1p20},
                                                     {"MB", 1e6},
                                                     {"G", 0x1p30},
                                                     {"GiB", 0x1p30},
                                                     {"GB", 1e9}});
  if (!bytes) Refuse(origin, text, "is not a size; give one such as 500K, 64M or 2G");
  if (*bytes < kMinTraceBytes || *bytes > kMaxTraceBytes)
    Refuse(origin, text, "is not between 16K and 1024G");
  return static_cast<uint64_t>(*bytes);
}

EngineChoice ParseEngine(std::string_view text, std::string_view origin) {
  return ParseChoice<EngineChoice>(text, origin,
                                   {{"auto", EngineChoice::kAuto},
                                    {"native", EngineChoice::kNative},
                                    {"compiler-rt", EngineChoice::kCompilerRt}});
}

MpiChoice ParseMpi(std::string_view text, std::string_view origin) {
  return ParseChoice<MpiChoice>(text, origin,
                                {{"auto", MpiChoice::kAuto},
                                 {"off", MpiChoice::kOff},
                                 {"openmpi", MpiChoice::kOpenMpi},
                                 {"mpich", MpiChoice::kMpich}});
}

Settings SettingsFromEnvironment() {
  Settings settings;
  if (const char* text = Variable(kTargetVariable)) settings.target = ParseTarget(text, kTargetVariable);
  if (const char* text = Variable(kFilterVariable)) settings.filter_path = text;
  if (const char* text = Variable(kMetricsVariable)) settings.metrics = Trim(text);
  if (const char* text = Variable(kOutputVariable)) settings.output_path = text;
  if (const char* text = Variable(kSnapshotVariable)) {
    settings.snapshot_interval_s = ParseInterval(text, kSnapshotVariable);
  }
  if (const char* text = Variable(kEngineVariable)) settings.engine = ParseEngine(text, kEngineVariable);
  if (const char* text = Variable(kMpiVariable)) settings.mpi = ParseMpi(text, kMpiVariable);
  if (const char* text = Variable(kClockVariable)) {
    settings.clock = ParseChoice<ClockChoice>(
        text, kClockVariable, {{"auto", ClockChoice::kAuto}, {"monotonic", ClockChoice::kMonotonic}});
  }
  if (const char* text = Variable(kToolVariable)) settings.tool = text;
  settings.trace = IsSwitchedOn(kTraceVariable);
  if (const char* text = Variable(kTraceLimitVariable)) {
    settings.trace_limit_bytes = ParseTraceLimit(text, kTraceLimitVariable);
  }
  settings.paused = IsSwitchedOn(kPausedVariable);
  settings.patch_binary = IsSwitchedOn(kPatchBinaryVariable);
  settings.stress = IsSwitchedOn(kStressVariable);
  return settings;
}

}  // namespace flip
