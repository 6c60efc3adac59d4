#pragma once

#include <cstdint>

namespace flip::runtime {

// The CPU time that each of a thread's samples stands for. Pure.
//
// An event samples user mode, at moments that no program can fall in step with. The periods that it leaves
// out tell how long the thread was in the kernel, and the ticks that hit the kernel tell where. Without an
// event, every tick is a sample.
class SampleWeights {
 public:
  struct Event {
    uint64_t period_ns = 0;  // 0 for none.
    uint64_t opened_cpu_ns = 0;
  };

  void BeginThread(uint64_t cpu_ns) { thread_began_ns_ = cpu_ns; }

  // Each returns the weight of a sample at that CPU time, or 0 if none is to be taken.
  uint64_t AtEvent(uint64_t cpu_ns, Event event);
  uint64_t AtTick(uint64_t cpu_ns, Event event, bool in_kernel);

  // The most time in the kernel, beyond chance, that ticks have failed to find.
  [[nodiscard]] uint64_t unfound_ns() const { return unfound_ns_; }

 private:
  // Returns the time since the last period that has ended.
  uint64_t PassSilentPeriods(uint64_t cpu_ns, Event event);

  uint64_t AtTickAlone(uint64_t cpu_ns);
  // By how much the two measures of the kernel's time may differ.
  [[nodiscard]] uint64_t ChanceNs(Event event) const;

  uint64_t weighed_until_ns_ = 0;
  uint64_t thread_began_ns_ = 0;
  uint64_t mean_gap_ns_ = 0;  // Between samples of short threads.
  uint64_t rest_ns_ = 0;      // Of the period that the previous event did not finish.
  uint64_t last_tick_ns_ = 0;
  uint64_t kernel_ns_ = 0;
  uint64_t found_ns_ = 0;
  uint64_t unfound_ns_ = 0;
};

}  // namespace flip::runtime
