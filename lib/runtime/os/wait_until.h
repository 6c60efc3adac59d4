#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "runtime/os/clock.h"
#include "runtime/os/system.h"

namespace flip::runtime {

// Polls, ever more rarely, for what another process does to a file. Returns false when its patience ends.
template <typename Condition>
bool WaitUntil(Condition condition, uint64_t patience_ns) {
  constexpr long kLongestPauseNs = 100'000'000;
  const uint64_t deadline_ns = MonotonicNs() + patience_ns;
  for (timespec pause{.tv_sec = 0, .tv_nsec = 250'000}; !condition();) {
    if (MonotonicNs() >= deadline_ns) return false;
    Syscall(SYS_nanosleep, &pause, nullptr);
    pause.tv_nsec = std::min(2 * pause.tv_nsec, kLongestPauseNs);
  }
  return true;
}

}  // namespace flip::runtime
