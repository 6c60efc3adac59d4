#include "analysis/run/profile.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>

namespace flip::analysis {

const char* BasisName(Basis basis) {
  constexpr std::array kNames = {"measured", "sampled", "mixed", "unavailable"};
  return kNames.at(static_cast<size_t>(basis));
}

const char* CauseName(format::Cause cause) {
  constexpr std::array<const char*, format::kCauses> kNames = {"other", "file",  "lock",     "network",
                                                               "sleep", "child", "suspended"};
  return kNames.at(static_cast<size_t>(cause));
}

std::vector<format::Cause> Amounts::MainCauses() const {
  const uint64_t least_ns = blocked_ns() / 10;
  std::vector<format::Cause> causes;
  for (uint32_t i = 0; i < format::kCauses; ++i) {
    if (blocked_by_cause[i] > least_ns) causes.push_back(format::Cause{i});
  }
  std::ranges::sort(causes, {}, [&](format::Cause cause) { return std::pair(~blocked_on(cause), cause); });
  return causes;
}

std::string CauseNames(const Amounts& amounts) {
  std::string text;
  for (const format::Cause cause : amounts.MainCauses())
    absl::StrAppend(&text, text.empty() ? "" : "+", CauseName(cause));
  return text;
}

Calls Calls::IfNoneCameFromElsewhere(uint64_t timed_calls) const {
  if (kind == Kind::kExact)
    return {count, count <= std::max<uint64_t>(timed_calls, 1) ? kind : Kind::kAtMost};
  return timed_calls > 0 ? Calls{timed_calls, Kind::kAtLeast} : Calls{};
}

std::optional<double> Overhead::Estimate() const {
  if (base_ns == 0) return std::nullopt;
  double flip_ns = 0;
  for (const uint64_t part : {writing_ns, calls_ns, control_ns, sampling_ns, counting_ns.value_or(0)}) {
    flip_ns += static_cast<double>(part);
  }
  return flip_ns / static_cast<double>(base_ns);
}

std::optional<double> Overhead::CountingBeyond(std::optional<double> target) const {
  constexpr double kLeastAtTargetZero = 0.01;
  if (!target || !counting_ns || base_ns == 0) return std::nullopt;
  const double share = static_cast<double>(*counting_ns) / static_cast<double>(base_ns);
  return share > (*target > 0 ? *target : kLeastAtTargetZero) ? std::optional(share) : std::nullopt;
}

uint64_t Process::recorded_ns() const {
  uint64_t ns = wall_ns;
  for (const uint64_t part : {unrecorded.reset_ns, unrecorded.paused_ns, unrecorded.stopped_ns, suspended_ns})
    ns -= std::min(ns, part);
  return ns;
}

const Process& Profile::Leader() const {
  return processes[job.ranks.empty() ? 0 : job.ranks.front().process];
}

uint64_t Profile::TimeIn(format::Role role) const {
  uint64_t ns = 0;
  for (const Function& function : functions) {
    if (function.role == role) ns += function.figures.self_ns;
  }
  return ns;
}

const Process* Profile::Unfinished() const {
  const auto aborted = std::ranges::find_if(processes, &Process::aborted);
  if (aborted != processes.end()) return &*aborted;
  for (const format::Ending ending : {format::Ending::kSignal, format::Ending::kRunning}) {
    const auto found = std::ranges::find(processes, ending, &Process::ending);
    if (found != processes.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string> Profile::NamesOf(std::span<const FunctionId> path) const {
  std::vector<std::string> names;
  names.reserve(path.size());
  for (const FunctionId id : path) names.push_back(functions[id].name);
  return names;
}

std::string Profile::AddressName(const Function& function) const {
  if (!function.module) return function.name;
  return absl::StrCat(modules[*function.module].name, "+0x", absl::Hex(function.address));
}

}  // namespace flip::analysis
