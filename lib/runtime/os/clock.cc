#include "runtime/os/clock.h"

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constinit std::atomic<uint64_t> frozen_cycles = 0;

uint64_t ToNs(const timespec& time) { return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec; }

}  // namespace

void FreezeCycles(bool freezes) { frozen_cycles = freezes ? Cycles() : 0; }

uint64_t Cycles() {
  if (const uint64_t frozen = frozen_cycles.load(std::memory_order_relaxed)) return frozen;
  if (ClockIsTsc()) return ReadCycleCounter();
  // The one libc call on the way of an event: it only jumps to the vDSO, which uses no vector register.
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return ToNs(now);
}

std::optional<uint64_t> ReadClockNs(clockid_t clock) {
  timespec now{};
  if (Syscall(SYS_clock_gettime, clock, &now) < 0) return std::nullopt;
  return ToNs(now);
}

}  // namespace flip::runtime
