#pragma once

#include <atomic>
#include <cstdint>

namespace flip::runtime {

// Sends a thread kTickSignal as it uses CPU time. The kernel delivers it on the way back to user code, so it
// never interrupts a system call. Usable from any context, and from another thread.
class TickTimer {
 public:
  // Does nothing if it is running. It fires at the first kernel tick that hits the thread after `first_ns`.
  // Returns 0 or the negated error number.
  long Start(int tid, uint64_t period_ns, uint64_t first_ns = 0);
  void Stop();
  [[nodiscard]] bool is_running() const { return id_ != kNone; }

  // For the thread itself.
  void SetPeriod(uint64_t period_ns);
  [[nodiscard]] uint64_t period_ns() const { return period_ns_; }

 private:
  long Schedule(int id, uint64_t first_ns, uint64_t period_ns);

  static constexpr int kNone = -1;
  std::atomic<int> id_ = kNone;
  std::atomic<uint64_t> period_ns_ = 0;
};

}  // namespace flip::runtime
