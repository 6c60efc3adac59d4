#include "runtime/life/tick_events.h"

#include <algorithm>

#include "runtime/life/fatal_signals.h"
#include "runtime/life/profiler.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/regions/labels.h"

namespace flip::runtime {
namespace {

// A step that took longer on the clock may have been descheduled, so its CPU time is looked up.
constexpr uint64_t kLongStepNs = 100'000;

bool InOwnCode(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr ? module->is_flip : InStubs(pc);
}

}  // namespace

void OnTick(TickCause cause, const ucontext_t& interrupted) {
  WaitIfDying(&interrupted);
  ThreadState* thread = current_thread;
  Profiler* profiler = Profiler::Get();
  if (profiler == nullptr || thread == nullptr || thread->status == ThreadState::Status::kScratch) return;
  // The child of a vfork borrows its parent's state, but has another CPU clock.
  if (cause == TickCause::kRaised && thread->tid != ThreadId()) return;

  Controller& controller = profiler->controller();
  const Registers registers = RegistersOf(interrupted.uc_mcontext);
  const uint64_t begin = Ticks();
  const uint64_t cpu_ns = thread->last_cpu_ns = thread->earlier_cpu_ns + OwnCpuNs();
  const double ns_per_tick = NsPerTick();
  const bool is_sample = cause == TickCause::kTimer && controller.CanAffordSample(*thread, cpu_ns);
  const uint64_t longest_ns = controller.LongestSampleNs(*thread, begin, ns_per_tick);
  const uint64_t sample_cpu_ns = std::min(thread->sampler.CpuSinceSample(cpu_ns), longest_ns);
  const uint64_t weight_ns =
      is_sample ? std::min(thread->sampler.Weigh(cpu_ns, begin, ns_per_tick), longest_ns) : 0;

  Recorder& recorder = thread->recorder;
  if (!recorder.TryAcquire(registers.sp) &&
      (InOwnCode(registers.pc) || !AcquireAbandonedRecorder(*thread, registers, false)))
    return;
  ChargeMetrics(*thread);
  if (is_sample && !InOwnCode(registers.pc)) {
    Sampler::Sample(recorder, *thread->unwinder, registers, {.ns = weight_ns, .cpu_ns = sample_cpu_ns},
                    begin);
  } else if (is_sample && InCountingCode(registers.pc)) {
    thread->spending.counted_labels_ns += sample_cpu_ns;
  }
  if (cause == TickCause::kTimer)
    thread->timer.SetPeriod(controller.tick_period_ns(thread->timer.CountTick()));
  const uint64_t sampled = Ticks();
  if (!IsObserved() || !PutOffCheckpoint(*thread, cause == TickCause::kTimer))
    controller.Checkpoint(*thread, cpu_ns, ns_per_tick);
  if (IsObserved()) {
    ObserverCost::SetClockRate(TicksToNs(ObserverCost::kRateTicks, ns_per_tick));
    FollowRecorder(*thread, begin);
  }
  PrintNewWarnings();
  SkipMetrics(*thread);

  const uint64_t elapsed = Ticks() - begin;
  const uint64_t delivery_ns = controller.tick_delivery_ns();
  uint64_t cost_ns = TicksToNs(elapsed, ns_per_tick);
  if (cost_ns > kLongStepNs) cost_ns = thread->earlier_cpu_ns + OwnCpuNs() - cpu_ns;
  const uint64_t sampling_ns =
      is_sample ? std::min(cost_ns, TicksToNs(sampled - begin, ns_per_tick)) + delivery_ns : 0;
  thread->spending.sampling_ns += sampling_ns;
  thread->spending.control_ns += cost_ns + delivery_ns - sampling_ns;
  recorder.Discount(elapsed + static_cast<uint64_t>(static_cast<double>(delivery_ns) / ns_per_tick));
  recorder.Release();
}

}  // namespace flip::runtime
