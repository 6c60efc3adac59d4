#include "analysis/run/merge/tick_bias.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <vector>

namespace flip::analysis {
namespace {

struct TimeOfCalls {
  double timed_calls = 0;
  double timed_ns = 0;
  double sampled_ns = 0;  // With its callees.
};

absl::flat_hash_map<format::FunctionKey, TimeOfCalls> TimesOfCalls(const format::Thread& thread) {
  std::vector<double> below_ns(thread.nodes.size());
  for (const format::SampleRecord& sample : thread.samples)
    below_ns[sample.node] += static_cast<double>(sample.cpu_ns);
  absl::flat_hash_map<format::FunctionKey, TimeOfCalls> times;
  for (size_t node = thread.nodes.size(); node-- > 1;) {
    if (below_ns[node] == 0) continue;
    below_ns[thread.nodes[node].parent] += below_ns[node];
    times[thread.nodes[node].function].sampled_ns += below_ns[node];
  }
  for (const format::TimingRecord& timing : thread.timings) {
    TimeOfCalls& time = times[thread.nodes[timing.node].function];
    time.timed_calls += static_cast<double>(timing.calls);
    time.timed_ns += static_cast<double>(timing.self_ns);
  }
  return times;
}

// A function's exact count and the mean of its timed calls tell roughly how long it must have run. Returns
// whether samples have found next to nothing of a heavy one.
bool SamplesMissedAFunction(const format::Thread& thread, double cpu_ns) {
  constexpr double kLeastTimedCalls = 1000;  // The first are often many times slower.
  constexpr double kClockNs = 5;             // Calls overlap, unless the clock is read between them.
  // In real programs the estimate can be fifteen times too high, while a tick in step misses nearly all.
  constexpr double kFarLess = 32;
  constexpr double kTwentyTicksNs = 80e6;
  const auto times = TimesOfCalls(thread);
  double all_expected_ns = 0;
  bool missed = false;
  for (const format::CountRecord& count : thread.counts) {
    const auto found = times.find(count.function);
    if (found == times.end() || found->second.timed_calls < kLeastTimedCalls) continue;
    const TimeOfCalls& time = found->second;
    const double expected_ns =
        (time.timed_ns / time.timed_calls - kClockNs) * (static_cast<double>(count.calls) - time.timed_calls);
    all_expected_ns += std::max(expected_ns, 0.0);
    missed |= expected_ns > std::max(cpu_ns / 10, kTwentyTicksNs) && time.sampled_ns < expected_ns / kFarLess;
  }
  // Far more than there was means that the timed calls were not like the rest.
  return missed && all_expected_ns <= 2 * cpu_ns;
}

}  // namespace

double InStepNs(const format::Thread& thread) {
  const format::PaceRecord pace = thread.pace.value_or(format::PaceRecord{});
  const auto cpu_ns = static_cast<double>(thread.record.cpu_ns);
  const auto known_ns = static_cast<double>(pace.in_step_ns);
  // A shorter time holds too few audits to be sure of finding a bias.
  constexpr uint64_t kLeastCheckedNs = 2'000'000'000;
  const double unchecked_ns =
      cpu_ns - static_cast<double>(pace.checked_ns >= kLeastCheckedNs ? pace.checked_ns : 0);
  const bool asks_counts = unchecked_ns > cpu_ns / 2 && !thread.samples.empty();
  const double suspect_ns = asks_counts && SamplesMissedAFunction(thread, cpu_ns) ? unchecked_ns : 0;
  return std::min(std::max(known_ns, suspect_ns), cpu_ns);
}

}  // namespace flip::analysis
