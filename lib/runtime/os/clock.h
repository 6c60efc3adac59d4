// The recorder's clock, and CPU time. After StartClock() everything here is usable from any context.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <optional>
#include <utility>

namespace flip::runtime {

// Chooses the TSC if it is allowed and runs alike on every core, and otherwise the monotonic clock.
void StartClock(bool allow_tsc);
bool ClockIsTsc();
uint64_t Cycles();
// While they are frozen no clock is read, which the program may have forbidden.
void FreezeCycles(bool freezes);

// Measured against the monotonic clock, and again whenever the run has doubled in length.
double NsPerCycle();

// Not at a sled: it uses floating point.
uint64_t CyclesToNs(uint64_t cycles, double ns_per_cycle);

// Empty if the clock is gone, as a thread's is when the thread has ended.
std::optional<uint64_t> ReadClockNs(clockid_t clock);
inline uint64_t MonotonicNs() { return ReadClockNs(CLOCK_MONOTONIC).value_or(0); }
inline uint64_t OwnCpuNs() { return ReadClockNs(CLOCK_THREAD_CPUTIME_ID).value_or(0); }

// Reads two clocks at one moment: the tightest of a few tries, in case the thread is interrupted in between.
template <typename Outer, typename Inner>
std::pair<uint64_t, uint64_t> ReadTogether(Outer outer, Inner inner) {
  std::pair<uint64_t, uint64_t> best;
  uint64_t best_span = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = outer();
    const uint64_t between = inner();
    const uint64_t span = outer() - before;
    if (span < best_span) best = {before + span / 2, between};
    best_span = std::min(span, best_span);
  }
  return best;
}

constexpr timespec AsTimespec(uint64_t ns) {
  return {.tv_sec = static_cast<time_t>(ns / 1'000'000'000),
          .tv_nsec = static_cast<long>(ns % 1'000'000'000)};
}

// The first two count the kernel's ticks that have hit a thread: all, and those in user mode.
enum class CpuClock : unsigned { kTicked = 4, kTickedInUserMode = 5, kExact = 6 };

// The kernel's encoding, as in pthread_getcpuclockid().
constexpr clockid_t CpuClockOf(int tid, CpuClock clock = CpuClock::kExact) {
  return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | static_cast<unsigned>(clock));
}

}  // namespace flip::runtime
