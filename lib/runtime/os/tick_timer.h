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

 private:
  static constexpr int kNone = -1;
  std::atomic<int> id_ = kNone;
};

}  // namespace flip::runtime
