#pragma once

#include <cstdint>

namespace flip::runtime {

// A perf event that sends a thread kTickSignal after each period of its CPU time, to the microsecond. It does
// so only if the thread is then in user mode: that needs no privilege, and interrupts no system call.
// While the user's queue of signals is full, the kernel sends SIGIO instead.
//
// For a bare thread, in whose descriptor table the program can neither see, close nor inherit it.
class SampleEvent {
 public:
  // It stops after this many signals. They queue up while they are blocked, and the queue has a limit.
  static constexpr int kMostSignals = 256;

  // How many this process may have at a time. None on a real-time kernel, or under a seccomp filter, which
  // could punish the attempt.
  static uint64_t MostAtATime();

  // What each period costs a thread before the signal is delivered. Returns the negated error number if the
  // system refuses such events. The first one on a machine can block for some 20 ms.
  static long MeasureInterruptNs();

  // Returns 0 or the negated error number.
  long Open(int tid, uint64_t period_ns, int signals = kMostSignals);
  void Close();
  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }

 private:
  long descriptor_ = -1;
};

}  // namespace flip::runtime
