#pragma once

#include <array>
#include <cstdint>

#include "runtime/record/table.h"
#include "runtime/record/threads/thread_state.h"
#include "runtime/services/metrics/counter_files.h"
#include "runtime/services/metrics/event_ring.h"
#include "runtime/services/metrics/sampling_period.h"

namespace flip::runtime {

// The samples of one counter that found the thread at `node` while `timing` was its innermost timed call.
struct EventTally {
  uint64_t hash;
  EventTally* next;
  uint32_t timing;
  NodeIndex node;
  uint32_t counter;
  uint64_t weight;
  uint64_t squares;  // Of the weights, each in units of SquaresUnit().
};

// Keeps the squares of long periods from overflowing.
inline uint64_t SquaresUnit(uint32_t counter) {
  constexpr uint64_t kSteps = 128;
  return std::max<uint64_t>(metrics.plan->sampling[counter].least_period / kSteps, 1);
}

// Finds where one thread's events happen. Readings tell what a timed call has counted; these samples tell
// which of the untimed functions inside it did. It has the rules of ThreadCounters.
//
// The kernel copies the top of the stack, and the copy is unwound later. That must be before the thread's
// timed calls or labels change, since they are the rest of the sample's call path.
class EventSampler {
 public:
  // For files that have just been opened.
  void Begin(const CounterFiles& files);
  void End();

  [[nodiscard]] bool has_samples() const;
  // Tallies the samples that have come. Returns what the kernel has spent on taking them, in ns.
  uint64_t Place(Recorder& recorder, const CounterFiles& files);
  // Drops them, as FLIP's own.
  void Skip();
  void ForgetFigures();

  // At a tick, when no sample is waiting.
  void FollowRates(const CounterFiles& files, const Reading& reading, uint64_t cpu_ns);

  [[nodiscard]] const Table<EventTally>& tallies() const { return tallies_; }
  // 0 for a counter that has never been sampled.
  [[nodiscard]] uint64_t longest_period(uint32_t counter) const { return longest_periods_[counter]; }

 private:
  // Old kernels let software and hardware counters share no ring.
  using Rings = std::array<EventRing, 2>;

  void Tally(Recorder& recorder, uint32_t counter, const EventSample& sample);

  // In a page that a fork wipes: the child has no rings, and may make calls before FLIP hears of it.
  Rings* rings_ = nullptr;
  uint32_t sampled_counters_ = 0;
  std::array<SamplingPeriod, MetricPlan::kMaxCounters> periods_{};
  std::array<uint64_t, MetricPlan::kMaxCounters> longest_periods_{};
  Table<EventTally> tallies_;
  EventRing::StackCopy copy_{};
};

}  // namespace flip::runtime
