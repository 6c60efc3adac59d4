#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/record/sample_recorder.h"

namespace flip::runtime {

// Turns one thread's ticks into samples. Called in the tick's handler.
class Sampler {
 public:
  // The time that a sample stands for: all since the one before, unless the thread was blocked.
  uint64_t Weigh(uint64_t cpu_ns, uint64_t now, double ns_per_cycle);

  [[nodiscard]] uint64_t CpuSinceSample(uint64_t cpu_ns) const { return cpu_ns - std::min(cpu_ns, cpu_ns_); }

  // The next sample is the first of a new thread.
  void ForgetThread() { last_cycle_ = 0; }

  // Call with the recorder acquired.
  static void Sample(const Recorder& recorder, SampleRecorder& samples, const Registers& interrupted,
                     SampleWeight weight, uint64_t now);

 private:
  uint64_t cpu_ns_ = 0;
  uint64_t last_cycle_ = 0;
  long voluntary_switches_ = 0;
};

}  // namespace flip::runtime
