#include "base/settings.h"

#include <array>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/quantity.h"
#include "base/text.h"

namespace flip {
namespace {

constexpr double kMaxTargetPercent = 10000;
constexpr double kMinTraceBytes = 0x1p14;
constexpr double kMaxBytes = 0x1p40;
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

double ParseSize(std::string_view text, std::string_view origin) {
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
  return *bytes;
}

uint64_t ParseTraceLimit(std::string_view text, std::string_view origin) {
  const double bytes = ParseSize(text, origin);
  if (bytes < kMinTraceBytes || bytes > kMaxBytes) Refuse(origin, text, "is not between 16K and 1024G");
  return static_cast<uint64_t>(bytes);
}

uint64_t ParseCopyLimit(std::string_view text, std::string_view origin) {
  const double bytes = ParseSize(text, origin);
  if (bytes > kMaxBytes) Refuse(origin, text, "is above 1024G");
  return static_cast<uint64_t>(bytes);
}

using Text = std::string_view;

template <auto kField, auto kParse>
void Store(Settings& settings, Text text, Text origin) {
  settings.*kField = kParse(text, origin);
}

// An empty value is most likely a shell variable that was never set.
Text ParsePath(Text text, Text origin) {
  if (text.empty()) throw Error(std::string(origin) + ": the path is empty");
  return text;
}

Text ParseList(Text text, Text origin) {
  if (text.empty()) throw Error(std::string(origin) + ": the list is empty");
  return Trim(text);
}

bool ParseSwitch(Text text, Text origin) {
  return ParseChoice<bool>(text, origin, {{"0", false}, {"1", true}});
}

MpiChoice ParseMpi(Text text, Text origin) {
  using enum MpiChoice;
  return ParseChoice<MpiChoice>(
      text, origin, {{"auto", kAuto}, {"off", kDisabled}, {"openmpi", kOpenMpi}, {"mpich", kMpich}});
}

bool ParseGpu(Text text, Text origin) {
  return ParseChoice<bool>(text, origin, {{"auto", true}, {"off", false}});
}

ClockChoice ParseClock(Text text, Text origin) {
  using enum ClockChoice;
  return ParseChoice<ClockChoice>(text, origin, {{"auto", kAuto}, {"monotonic", kMonotonic}});
}

constexpr std::array kSettings = std::to_array<Setting>({
    {kOutputVariable, "-o,--output", "PROFILE", "The profile's directory: PROGRAM.flip by default",
     Store<&Settings::output_path, ParsePath>},
    {kTargetVariable, "--target", "PERCENT",
     "The slowdown to stay within: 3% by default, 0 to only count and sample, off to time everything",
     Store<&Settings::target, ParseTarget>},
    {kFilterVariable, "--filter", "FILE", "A Score-P filter file or a TAU selection file",
     Store<&Settings::filter_path, ParsePath>},
    {kMetricsVariable, "--metrics", "NAMES",
     "PAPI events or groups of them, separated by commas; `flip check` lists the groups",
     Store<&Settings::metrics, ParseList>},
    {kSnapshotVariable, "--snapshot-interval", "TIME", "The time between snapshots: 10s by default, or off",
     Store<&Settings::snapshot_interval_s, ParseInterval>},
    {kCopyLimitVariable, "--copy-limit", "SIZE",
     "The most that the profile's copies of the binaries may take: 1G by default, and 0 for none",
     Store<&Settings::copy_limit_bytes, ParseCopyLimit>},
    {kEngineVariable, "--engine", "ENGINE", "auto (the default), native or compiler-rt",
     Store<&Settings::engine, ParseEngine>},
    {kMpiVariable, "--mpi", "MPI", "The MPI wrappers: auto (the default), openmpi, mpich or off",
     Store<&Settings::mpi, ParseMpi>},
    {kGpuVariable, "--gpu", "CHOICE", "Measuring kernels and copies: auto (the default) or off",
     Store<&Settings::gpu, ParseGpu>},
    {.variable = kClockVariable, .read = Store<&Settings::clock, ParseClock>},
    {kTraceVariable, "--trace", nullptr, "Also record when each timed call and message happened",
     Store<&Settings::trace, ParseSwitch>},
    {kTraceLimitVariable, "--trace-limit", "SIZE", "The largest trace of one process: 256M by default",
     Store<&Settings::trace_limit_bytes, ParseTraceLimit>},
    {kPausedVariable, "--paused", nullptr, "Start with every sled off, until `flip ctl PID on`",
     Store<&Settings::paused, ParseSwitch>},
    {kPatchBinaryVariable, "--patch-binary", nullptr, "Also count the calls of code without sleds",
     Store<&Settings::patch_binary, ParseSwitch>},
    {kPatchModulesVariable, "--patch-modules", "PATTERNS",
     "Like --patch-binary, with modules added to the default choice or taken from it: libfftw3*,-libz*",
     Store<&Settings::patch_modules, ParseList>, kPatchBinaryVariable},
    {kToolVariable, "--tool", "TOOL", "A tool that is told of every timed call",
     Store<&Settings::tool, ParsePath>},
    {.variable = kStressVariable, .read = Store<&Settings::stress, ParseSwitch>},
});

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

EngineChoice ParseEngine(std::string_view text, std::string_view origin) {
  return ParseChoice<EngineChoice>(text, origin,
                                   {{"auto", EngineChoice::kAuto},
                                    {"native", EngineChoice::kNative},
                                    {"compiler-rt", EngineChoice::kCompilerRt}});
}

std::span<const Setting> AllSettings() { return kSettings; }

Settings SettingsFromEnvironment() {
  Settings settings;
  for (const Setting& setting : kSettings) {
    if (const Text text = EnvironmentVariable(setting.variable); !text.empty())
      setting.read(settings, text, setting.variable);
  }
  return settings;
}

ToolSetting SplitTool(std::string_view setting) {
  const auto split_at = [&](size_t end) -> ToolSetting {
    return {std::string(setting.substr(0, end)),
            std::string(end < setting.size() ? setting.substr(end + 1) : "")};
  };
  for (size_t end = 0; end != Text::npos;) {
    end = setting.find(':', end + 1);
    if (ToolSetting tool = split_at(end); IsRegularFile(tool.name)) return tool;
  }
  return split_at(setting.find(':'));
}

std::string_view EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace flip
