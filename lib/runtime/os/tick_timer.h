#pragma once

#include <atomic>
#include <cstdint>

namespace flip::runtime {

// Sends a thread kTickSignal as it uses CPU time. The kernel delivers it on the way back to user code, so it
// never interrupts a system call. Usable from any context, and from another thread.
class TickTimer {
 public:
  // Does nothing if it is running. Returns 0 or the negated error number.
  long Start(int tid, uint64_t period_ns);
  void Stop();

  // For the thread itself, at each of the timer's ticks. Returns their number since Start().
  uint64_t CountTick() { return ++ticks_; }
  void SetPeriod(uint64_t period_ns);
  [[nodiscard]] uint64_t period_ns() const { return period_ns_; }

 private:
  long Schedule(int id, uint64_t first_ns, uint64_t period_ns);

  static constexpr int kNone = -1;
  std::atomic<int> id_ = kNone;
  std::atomic<uint64_t> period_ns_ = 0;
  std::atomic<uint64_t> ticks_ = 0;
};

}  // namespace flip::runtime
