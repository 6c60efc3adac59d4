#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/budget/sample_weights.h"
#include "runtime/budget/sampling_pace.h"
#include "runtime/budget/step_test.h"
#include "runtime/os/sample_event.h"
#include "runtime/os/tick_signal.h"
#include "runtime/record/sample_recorder.h"

namespace flip::runtime {

// A thread's event, which the Pacer opens and renews on another thread.
struct PacedEvent {
  // For the thread to read. The rest holds only while `tid` is its own.
  std::atomic<int> tid = 0;
  std::atomic<uint64_t> period_ns = 0;
  std::atomic<bool> audits = false;  // See EventPlan.
  std::atomic<uint64_t> opened_cpu_ns = 0;
  std::atomic<uint64_t> switching_ns = 0;  // What it adds to the thread's switches in a period.
  std::atomic<bool> is_in_step = false;    // Either side may find that out.

  // At the latest tick. The program could then find the SIGIO of a SampleEvent pending, so it gets none.
  std::atomic<bool> blocks_sigio = false;

  // The Pacer's own.
  SampleEvent event;
  int watched_tid = 0;
  EventPlan plan;
  bool was_in_step = false;  // At the last look.
  uint64_t signals_at_opening = 0;
  Activity at_first;
  Activity at_step_test;
  Activity at_last_look;
  uint64_t checked_ns = 0;  // CPU time with an event.
  uint64_t in_step_ns = 0;  // CPU time that the tick has sampled although the thread was in step with it.
};

// Turns one thread's ticks into samples. Called in the tick's handler.
class Sampler {
 public:
  // The CPU time that this tick's sample stands for, or 0 if the tick is no sample. If it cannot be afforded,
  // the next one stands for that time too.
  uint64_t CpuWeight(TickCause cause, const ucontext_t& interrupted, int tid, uint64_t cpu_ns,
                     bool can_afford);

  // How long the thread has waited for a core since the sample before. 0 if it was blocked meanwhile.
  uint64_t WaitedNs(uint64_t cpu_ns, uint64_t now, double ns_per_cycle);

  // The next sample is the first of a new thread.
  void BeginThread(uint64_t cpu_ns) {
    last_cycle_ = 0;
    weights_.BeginThread(cpu_ns);
  }
  void RestartPace() { chances_ = 0; }  // From any thread.

  // How much of a period is left at `cpu_ns`. A new thread goes on with it, so that the beginnings of short
  // threads are as likely to be sampled as their ends.
  [[nodiscard]] uint64_t RestOfPeriodNs(uint64_t cpu_ns, uint64_t period_ns) const {
    // The timer waits for the kernel's next tick anyway.
    constexpr uint64_t kMeanWaitNs = 2'000'000;
    return period_ns - std::min(period_ns, cpu_ns - std::min(cpu_ns, cpu_ns_) + kMeanWaitNs);
  }

  // Of the thread's event, if that samples or if it audits. Otherwise 0.
  [[nodiscard]] uint64_t SamplingPeriodNs(int tid) const { return PeriodNs(tid, false); }
  [[nodiscard]] uint64_t AuditPeriodNs(int tid) const { return PeriodNs(tid, true); }

  // Whether its event should change at once: the tick is in step, or the thread has begun to sleep all the
  // time or to block SIGIO.
  [[nodiscard]] bool NeedsPacer(int tid) const {
    constexpr long kMostSleeps = 100;
    return paced_.tid == tid &&
           (sleeps_ > kMostSleeps || paced_.blocks_sigio || (paced_.audits && paced_.is_in_step));
  }

  [[nodiscard]] uint64_t chances() const { return chances_; }  // For a sample, since the pace began.
  [[nodiscard]] uint64_t signals() const { return signals_; }  // Of the timer and of events.
  [[nodiscard]] uint64_t InStepNs() const { return paced_.in_step_ns + weights_.unfound_ns(); }
  PacedEvent& paced() { return paced_; }

  // Call these with the recorder acquired.
  void Sample(const Recorder& recorder, SampleRecorder& samples, const Registers& interrupted, int tid,
              SampleWeight weight, uint64_t now);
  void Audit(const Recorder& recorder, const Registers& interrupted);

 private:
  [[nodiscard]] uint64_t PeriodNs(int tid, bool audits) const {
    return paced_.tid == tid && paced_.audits == audits ? paced_.period_ns.load() : 0;
  }
  bool HitKernel(const ucontext_t& interrupted, int tid);

  PacedEvent paced_;
  SampleWeights weights_;
  StepTest step_test_;
  std::atomic<uint64_t> chances_ = 0;
  std::atomic<uint64_t> signals_ = 0;
  uint64_t unafforded_ns_ = 0;
  uint64_t system_ns_ = 0;
  bool hit_kernel_ = false;  // The latest tick.
  uint64_t cpu_ns_ = 0;
  uint64_t last_cycle_ = 0;
  long voluntary_switches_ = 0;
  long sleeps_ = 0;  // Between the last two samples.
};

}  // namespace flip::runtime
