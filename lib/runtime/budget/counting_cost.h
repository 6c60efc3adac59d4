#pragma once

#include <algorithm>
#include <cstdint>

namespace flip::runtime {

// What the increment in a sled costs on this processor. All 0 for an engine that has none.
//
// It takes little, unless the same function is called again before the last increment has arrived in memory.
// Such a call waits, and samples then find the thread right behind the increment.
struct CountingCost {
  double apart_ns = 0;    // Among other instructions, against a no-op.
  double chained_ns = 0;  // Right after one of the same counter.
  double call_ns = 0;     // An empty call, which would take that long without it.

  // `stalled_ns` is the time of those samples.
  [[nodiscard]] double Ns(double calls, double stalled_ns) const {
    const double longest_wait_ns = chained_ns - call_ns - apart_ns;
    if (longest_wait_ns <= 0) return calls * apart_ns;
    return calls * apart_ns + longest_wait_ns * std::min(calls, stalled_ns / chained_ns);
  }
};

}  // namespace flip::runtime
