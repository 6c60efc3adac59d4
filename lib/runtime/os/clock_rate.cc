// Chooses the clock and measures its rate. Apart from clock.cc, which must not use floating point.

#include <array>
#include <atomic>

#include "runtime/os/clock.h"
#include "runtime/os/system.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace flip::runtime {
namespace {

struct Instant {
  uint64_t ticks = 0;
  uint64_t ns = 0;
};

constinit bool clock_is_tsc = false;
constinit Instant origin;
constinit std::atomic<double> ns_per_tick = 1;
constinit std::atomic<uint64_t> next_measurement = 0;

// The tightest of a few tries, in case the thread is interrupted between the two clocks.
Instant ReadBothClocks() {
  Instant best;
  uint64_t best_gap = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = Ticks();
    const uint64_t ns = MonotonicNs();
    const uint64_t gap = Ticks() - before;
    if (gap < best_gap) {
      best_gap = gap;
      best = {.ticks = before + gap / 2, .ns = ns};
    }
  }
  return best;
}

bool TscIsFit() {
#if defined(__x86_64__)
  // The kernel tests the TSC across cores, and withdraws it from this list if it fails.
  std::array<char, 128> buffer;
  const std::string_view sources =
      ReadSmallFile("/sys/devices/system/clocksource/clocksource0/available_clocksource", buffer);
  if (!sources.empty() && !sources.starts_with("tsc ") && sources.find(" tsc ") == std::string_view::npos) {
    return false;
  }
  constexpr unsigned kPowerLeaf = 0x80000007;
  constexpr unsigned kInvariantTsc = 1U << 8;
  unsigned unused = 0;
  unsigned features = 0;
  return sources.starts_with("tsc ") || (__get_cpuid(kPowerLeaf, &unused, &unused, &unused, &features) != 0 &&
                                         (features & kInvariantTsc) != 0);
#else
  return false;
#endif
}

}  // namespace

void StartClock(bool allow_tsc) {
  clock_is_tsc = allow_tsc && TscIsFit();
  origin = ReadBothClocks();
}

bool ClockIsTsc() { return clock_is_tsc; }

double NsPerTick() {
  if (!clock_is_tsc) return 1;
  if (Ticks() >= next_measurement) {
    const Instant now = ReadBothClocks();
    ns_per_tick = static_cast<double>(now.ns - origin.ns) / static_cast<double>(now.ticks - origin.ticks);
    next_measurement = now.ticks + (now.ticks - origin.ticks);
  }
  return ns_per_tick;
}

uint64_t TicksToNs(uint64_t ticks, double ns_per_tick) {
  return static_cast<uint64_t>(static_cast<double>(ticks) * ns_per_tick);
}

}  // namespace flip::runtime
