#include "runtime/life/signals/tick_events.h"

#include <algorithm>

#include "runtime/life/profiler.h"
#include "runtime/life/signals/fatal_signals.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"

extern "C" [[gnu::visibility("hidden")]] const char __start_flip_counting_code[], __stop_flip_counting_code[];

namespace flip::runtime {
namespace {

// A step that took longer on the clock may have been descheduled, so its CPU time is looked up.
constexpr uint64_t kLongStepNs = 100'000;

bool InCountingCode(uintptr_t pc) {
  return pc >= reinterpret_cast<uintptr_t>(__start_flip_counting_code) &&
         pc < reinterpret_cast<uintptr_t>(__stop_flip_counting_code);
}

bool InOwnCode(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr ? module->is_flip : InStubs(pc);
}

bool WaitsForCount(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr && module->patched && FollowsCount(pc);
}

struct Moment {
  uint64_t cpu_ns;
  uint64_t cycles;
  double ns_per_cycle;
};

// All 0 if this tick takes no sample.
SampleWeight Weigh(ThreadState& thread, const Controller& controller, TickCause cause,
                   const ucontext_t& interrupted, Moment now) {
  const uint64_t cpu_ns = thread.sampler.CpuWeight(cause, interrupted, thread.tid, now.cpu_ns,
                                                   controller.CanAffordSample(thread, now.cpu_ns));
  if (cpu_ns == 0) return {};
  const uint64_t waited_ns = thread.sampler.WaitedNs(now.cpu_ns, now.cycles, now.ns_per_cycle);
  const uint64_t longest_ns = controller.LongestSampleNs(thread, now.cycles, now.ns_per_cycle);
  return {.ns = std::min(cpu_ns + waited_ns, longest_ns), .cpu_ns = std::min(cpu_ns, longest_ns)};
}

}  // namespace

void OnTick(TickCause cause, const ucontext_t& interrupted) {
  WaitIfDying(&interrupted);
  ThreadState* thread = current_thread;
  Profiler* profiler = Profiler::Get();
  if (profiler == nullptr || thread == nullptr || thread->status == ThreadState::Status::kScratch) return;
  // The child of a vfork borrows its parent's state, but has another CPU clock.
  if (cause == TickCause::kRaised && thread->tid != ThreadId()) return;
  const bool is_event = cause == TickCause::kEvent || cause == TickCause::kLastEvent;
  // An event goes on for a while after a pause, or the thread's end.
  if (is_event && !thread->timer.is_running()) return;

  Controller& controller = profiler->controller();
  const Registers registers = RegistersOf(interrupted.uc_mcontext);
  // In this order: a busy kernel may end the thread's turn when asked, and that wait is the program's.
  const uint64_t cpu_ns = thread->last_cpu_ns = thread->earlier_cpu_ns + OwnCpuNs();
  const uint64_t begin = Cycles();
  const double ns_per_cycle = NsPerCycle();
  const SampleWeight weight = Weigh(*thread, controller, cause, interrupted, {cpu_ns, begin, ns_per_cycle});
  const bool is_sample = weight.cpu_ns > 0;

  Recorder& recorder = thread->recorder;
  Sampler& sampler = thread->sampler;
  if (!recorder.TryAcquire(registers.sp) &&
      (InOwnCode(registers.pc) || !AcquireAbandonedRecorder(*thread, registers, false)))
    return;
  ReadMeters(*thread);
  if (is_sample && !InOwnCode(registers.pc)) {
    sampler.Sample(recorder, thread->samples, registers, thread->tid, weight, begin);
    if (WaitsForCount(registers.pc)) thread->spending.stalled_ns += weight.cpu_ns;
    TellServices<&Service::sample>(*thread, thread->samples.latest_node(), weight.ns);
  } else if (is_sample && InCountingCode(registers.pc)) {
    thread->spending.counted_labels_ns += weight.cpu_ns;
  } else if (is_event && sampler.AuditPeriodNs(thread->tid) != 0 && !InOwnCode(registers.pc)) {
    sampler.Audit(recorder, registers);
  }
  if ((is_sample || is_event) && sampler.NeedsPacer(thread->tid)) profiler->snapshots().HurryPacer();
  if (cause == TickCause::kTimer) {
    thread->timer.SetPeriod(
        std::max(controller.tick_period_ns(sampler.chances()), sampler.SamplingPeriodNs(thread->tid)));
  }
  const uint64_t sampled = Cycles();
  TellServices<&Service::tick>(*thread);
  if (!IsObserved() || !PutOffCheckpoint(*thread, cause != TickCause::kRaised))
    controller.Checkpoint(*thread, cpu_ns, ns_per_cycle);
  if (IsObserved()) {
    ObserverCost::SetClockRate(CyclesToNs(ObserverCost::kRateCycles, ns_per_cycle));
    FollowRecorder(*thread, begin);
  }
  PrintNewWarnings();
  SkipMeters(*thread);

  const uint64_t elapsed = Cycles() - begin;
  const SampleCosts costs = controller.event_costs();
  const uint64_t delivery_ns = costs.delivery_ns + (is_event ? costs.interrupt_ns : 0);
  if (is_event) thread->spending.switching_ns += sampler.paced().switching_ns;
  uint64_t cost_ns = CyclesToNs(elapsed, ns_per_cycle);
  if (cost_ns > kLongStepNs) cost_ns = thread->earlier_cpu_ns + OwnCpuNs() - cpu_ns;
  const uint64_t sampling_ns =
      is_sample || is_event ? std::min(cost_ns, CyclesToNs(sampled - begin, ns_per_cycle)) + delivery_ns : 0;
  thread->spending.sampling_ns += sampling_ns;
  thread->spending.control_ns += cost_ns + delivery_ns - sampling_ns;
  // A wait for a core would have come without the tick too, so it stays the program's.
  recorder.Discount(static_cast<uint64_t>(static_cast<double>(cost_ns + delivery_ns) / ns_per_cycle));
  recorder.Release();
}

}  // namespace flip::runtime
