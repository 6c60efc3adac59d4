// Measures what FLIP's steps cost on the running machine.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/budget/counting_cost.h"
#include "runtime/budget/policy.h"
#include "runtime/patch/engine.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

inline constexpr size_t kCalibrationRounds = 5;

// The median passes over the first round, which is cold, and any that is interrupted.
template <typename Work>
double MedianNs(Work work) {
  std::array<uint64_t, kCalibrationRounds> rounds{};
  for (uint64_t& cycles : rounds) {
    const uint64_t begin = Cycles();
    work();
    cycles = Cycles() - begin;
  }
  std::ranges::sort(rounds);
  return static_cast<double>(rounds[rounds.size() / 2]) * NsPerCycle();
}

// Takes some tens of microseconds. Signals must be blocked; safe in a signal handler.
CallCosts MeasureCallCosts(Engine& engine, ThreadState& scratch);

// Takes some microseconds. Signals must be blocked.
CountingCost MeasureCountingCost(const Engine& engine, ThreadState& scratch);

// The kernel's part of a tick. Signals must be blocked, and the tick handler must ignore a scratch state.
uint64_t MeasureTickDeliveryNs(ThreadState& scratch);

}  // namespace flip::runtime
