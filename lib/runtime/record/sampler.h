#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/record/recorder.h"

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

// Turns one thread's ticks into samples. Called in the tick's handler.
class Sampler {
 public:
  // The time that a tick at `cpu_ns` and `wall_ns` stands for: all since the one before, unless it was
  // blocked.
  uint64_t Weigh(uint64_t cpu_ns, uint64_t wall_ns);

  // Call with the recorder acquired.
  static void Sample(Recorder& recorder, Unwinder& unwinder, const Registers& interrupted, uint64_t weight_ns,
                     uint64_t now);

 private:
  uint64_t cpu_ns_ = 0;
  uint64_t wall_ns_ = 0;
  long voluntary_switches_ = 0;
};

}  // namespace flip::runtime
