// Splits measured times into running, ready and blocked. Two things are known exactly: the time of each
// timing, and the thread's time in each state. Samples and looks tell how the two cross.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace flip::analysis {

enum State : uint8_t { kRunningState, kReadyState, kBlockedState, kStates };
using ByState = std::array<double, kStates>;

struct StateRow {
  double ns = 0;
  ByState parts{};  // What speaks for each state. The fit turns these into times that add up to `ns`.
};

// Scales the rows and the states in turn, until the states have the proportions of `totals`.
void FitStates(std::span<StateRow> rows, const ByState& totals);

}  // namespace flip::analysis
