#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/metric_plan.h"

namespace flip::runtime {

using Words = std::array<double, MetricPlan::kMaxWords>;

// Scales a timing's counts up to all of its time, if the group was on the processor for only a part. A timing
// that the group has never seen gets the rate of its whole thread. The rate on one kind of core says
// nothing of another, so such a group is left alone.
inline void MakeUpForWaiting(const MetricPlan::Group& group, const Words& thread, Words& timing) {
  const double enabled_ns = timing[group.first_word + MetricPlan::kEnabledWord];
  const uint32_t running = group.first_word + MetricPlan::kRunningWord;
  const Words& seen = timing[running] > 0 ? timing : thread;
  if (group.core_kind != 0 || timing[running] >= enabled_ns || seen[running] <= 0) return;
  const uint32_t first = group.first_word + MetricPlan::kFirstCountWord;
  for (uint32_t word = first; word < first + group.counters; ++word)
    timing[word] = seen[word] * enabled_ns / seen[running];
}

// The square of the relative error of those counts, if the rate may differ from turn to turn by its own size.
inline double RelativeVariance(const MetricPlan::Group& group, const Words& timing) {
  constexpr double kTurnNs = 4e6;
  const double enabled_ns = timing[group.first_word + MetricPlan::kEnabledWord];
  const double running_ns = timing[group.first_word + MetricPlan::kRunningWord];
  if (group.core_kind != 0 || running_ns >= enabled_ns) return 0;
  return (1 - running_ns / enabled_ns) / std::max(running_ns / kTurnNs, 1.0);
}

// Whether the groups that have a bit in `bits`, each for one kind of core, have together seen all of a
// thread's time.
inline bool CoverAllCores(std::span<const MetricPlan::Group> groups, uint32_t bits, const Words& thread) {
  constexpr double kNearlyAll = 0.995;  // Groups start and are read one after the other.
  const auto ns = [&](size_t index, uint32_t word) { return thread[groups[index].first_word + word]; };
  double enabled_ns = 0;
  double running_ns = 0;
  for (size_t first = 0; first < groups.size(); ++first) {
    if ((bits >> first & 1) == 0) continue;
    enabled_ns = std::max(enabled_ns, ns(first, MetricPlan::kEnabledWord));
    double least_ns = ns(first, MetricPlan::kRunningWord);
    for (size_t other = first; other < groups.size(); ++other) {
      if ((bits >> other & 1) == 0 || groups[other].core_kind != groups[first].core_kind) continue;
      least_ns = std::min(least_ns, ns(other, MetricPlan::kRunningWord));
      bits &= ~(1U << other);
    }
    running_ns += least_ns;
  }
  return running_ns >= kNearlyAll * enabled_ns;
}

}  // namespace flip::runtime
