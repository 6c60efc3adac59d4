#pragma once

#include <array>
#include <cstdint>

#include "base/metric_plan.h"

namespace flip::runtime {

using Words = std::array<double, MetricPlan::kMaxWords>;

// Scales a timing's counts up to all of its time, if the group was on the processor for only a part. A timing
// that the group has never seen gets the rate of its whole thread.
inline void MakeUpForWaiting(const MetricPlan::Group& group, const Words& thread, Words& timing) {
  const double enabled_ns = timing[group.first_word + MetricPlan::kEnabledWord];
  const uint32_t running = group.first_word + MetricPlan::kRunningWord;
  const Words& seen = timing[running] > 0 ? timing : thread;
  if (timing[running] >= enabled_ns || seen[running] <= 0) return;
  const uint32_t first = group.first_word + MetricPlan::kFirstCountWord;
  for (uint32_t word = first; word < first + group.counters; ++word)
    timing[word] = seen[word] * enabled_ns / seen[running];
}

}  // namespace flip::runtime
