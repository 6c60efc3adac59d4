// Chooses the clock and measures its rate. Apart from clock.cc, which must not use floating point.

#include <atomic>

#include "runtime/os/clock.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

struct Instant {
  uint64_t cycles = 0;
  uint64_t ns = 0;
};

constinit bool clock_is_tsc = false;
constinit Instant origin;
constinit std::atomic<double> ns_per_cycle = 1;
constinit std::atomic<uint64_t> next_measurement = 0;

Instant ReadBothClocks() {
  const auto [cycles, ns] = ReadTogether(Cycles, MonotonicNs);
  return {cycles, ns};
}

}  // namespace

void StartClock(bool allow_tsc) {
  clock_is_tsc = allow_tsc && CycleCounterIsFit();
  origin = ReadBothClocks();
}

bool ClockIsTsc() { return clock_is_tsc; }

double NsPerCycle() {
  if (!clock_is_tsc) return 1;
  if (Cycles() >= next_measurement) {
    const Instant now = ReadBothClocks();
    ns_per_cycle = static_cast<double>(now.ns - origin.ns) / static_cast<double>(now.cycles - origin.cycles);
    next_measurement = now.cycles + (now.cycles - origin.cycles);
  }
  return ns_per_cycle;
}

uint64_t CyclesToNs(uint64_t cycles, double ns_per_cycle) {
  return static_cast<uint64_t>(static_cast<double>(cycles) * ns_per_cycle);
}

}  // namespace flip::runtime
