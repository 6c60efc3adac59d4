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
  const uint64_t begin = Cycles();
  const uint64_t cpu_ns = thread->last_cpu_ns = thread->earlier_cpu_ns + OwnCpuNs();
  const double ns_per_cycle = NsPerCycle();
  const bool is_sample = cause == TickCause::kTimer && controller.CanAffordSample(*thread, cpu_ns);
  const uint64_t longest_ns = controller.LongestSampleNs(*thread, begin, ns_per_cycle);
  const uint64_t sample_cpu_ns = std::min(thread->sampler.CpuSinceSample(cpu_ns), longest_ns);
  const uint64_t weight_ns =
      is_sample ? std::min(thread->sampler.Weigh(cpu_ns, begin, ns_per_cycle), longest_ns) : 0;

  Recorder& recorder = thread->recorder;
  if (!recorder.TryAcquire(registers.sp) &&
      (InOwnCode(registers.pc) || !AcquireAbandonedRecorder(*thread, registers, false)))
    return;
  ReadMeters(*thread);
  if (is_sample && !InOwnCode(registers.pc)) {
    Sampler::Sample(recorder, thread->samples, registers, {.ns = weight_ns, .cpu_ns = sample_cpu_ns}, begin);
    TellServices<&Service::sample>(*thread, thread->samples.latest_node(), weight_ns);
  } else if (is_sample && InCountingCode(registers.pc)) {
    thread->spending.counted_labels_ns += sample_cpu_ns;
  }
  if (cause == TickCause::kTimer)
    thread->timer.SetPeriod(controller.tick_period_ns(thread->timer.CountTick()));
  const uint64_t sampled = Cycles();
  TellServices<&Service::tick>(*thread);
  if (!IsObserved() || !PutOffCheckpoint(*thread, cause == TickCause::kTimer))
    controller.Checkpoint(*thread, cpu_ns, ns_per_cycle);
  if (IsObserved()) {
    ObserverCost::SetClockRate(CyclesToNs(ObserverCost::kRateCycles, ns_per_cycle));
    FollowRecorder(*thread, begin);
  }
  PrintNewWarnings();
  SkipMeters(*thread);

  const uint64_t elapsed = Cycles() - begin;
  const uint64_t delivery_ns = controller.tick_delivery_ns();
  uint64_t cost_ns = CyclesToNs(elapsed, ns_per_cycle);
  if (cost_ns > kLongStepNs) cost_ns = thread->earlier_cpu_ns + OwnCpuNs() - cpu_ns;
  const uint64_t sampling_ns =
      is_sample ? std::min(cost_ns, CyclesToNs(sampled - begin, ns_per_cycle)) + delivery_ns : 0;
  thread->spending.sampling_ns += sampling_ns;
  thread->spending.control_ns += cost_ns + delivery_ns - sampling_ns;
  recorder.Discount(elapsed + static_cast<uint64_t>(static_cast<double>(delivery_ns) / ns_per_cycle));
  recorder.Release();
}

}  // namespace flip::runtime
