#include "runtime/os/clock.h"

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constinit std::atomic<uint64_t> frozen_ticks = 0;

uint64_t ToNs(const timespec& time) { return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec; }

}  // namespace

void FreezeTicks(bool freezes) { frozen_ticks = freezes ? Ticks() : 0; }

uint64_t Ticks() {
  if (const uint64_t frozen = frozen_ticks.load(std::memory_order_relaxed)) return frozen;
#if defined(__x86_64__)
  if (ClockIsTsc()) return __builtin_ia32_rdtsc();
#endif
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
