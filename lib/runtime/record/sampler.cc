#include "runtime/record/sampler.h"

#include <sys/resource.h>

#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/system.h"
#include "runtime/record/recording.h"

namespace flip::runtime {
namespace {

// The controller ranks functions by time per call.
void CreditFunctions(const Stack& stack, uint32_t sample, uint64_t cpu_ns) {
  const auto units =
      static_cast<uint32_t>(std::max<uint64_t>((cpu_ns + kSampleUnitNs / 2) / kSampleUnitNs, 1));
  const std::span<Function> functions = Functions();
  bool is_innermost = true;
  for (const StackFrame& frame : stack.frames) {
    if (frame.id == kNoFunction) continue;
    Function& function = functions[frame.id];
    if (function.latest_sample.load(std::memory_order_relaxed) == sample) continue;
    function.latest_sample.store(sample, std::memory_order_relaxed);
    function.was_innermost.store(std::exchange(is_innermost, false), std::memory_order_relaxed);
    function.samples.fetch_add(units, std::memory_order_relaxed);
  }
}

StepTest::Place PlaceOf(const Stack& stack) {
  constexpr size_t kFrames = 6;
  constexpr uint64_t kOddNumber = 0xff51afd7ed558ccd;
  StepTest::Place place{};
  for (const StackFrame& frame : stack.frames.first(std::min(stack.frames.size(), kFrames))) {
    if (place[0] == 0) place[0] = static_cast<uint64_t>(frame.function);
    place[1] = (place[1] + static_cast<uint64_t>(frame.function)) * kOddNumber;
  }
  return place;
}

}  // namespace

uint64_t Sampler::CpuWeight(TickCause cause, const ucontext_t& interrupted, int tid, uint64_t cpu_ns,
                            bool can_afford) {
  if (cause == TickCause::kRaised) return 0;
  ++signals_;
  SignalSet mask = 0;
  __builtin_memcpy(&mask, &interrupted.uc_sigmask, sizeof mask);
  paced_.blocks_sigio = (mask & SetOf(SIGIO)) != 0;
  const SampleWeights::Event event{.period_ns = SamplingPeriodNs(tid), .opened_cpu_ns = paced_.opened_cpu_ns};
  hit_kernel_ = cause == TickCause::kTimer && paced_.tid == tid && HitKernel(interrupted, tid);
  const uint64_t weight_ns = cause == TickCause::kTimer ? weights_.AtTick(cpu_ns, event, hit_kernel_)
                                                        : weights_.AtEvent(cpu_ns, event);
  if (cause == TickCause::kLastEvent) paced_.tid = 0;
  if (weight_ns == 0) return 0;
  ++chances_;
  unafforded_ns_ += weight_ns;
  return can_afford ? std::exchange(unafforded_ns_, 0) : 0;
}

bool Sampler::HitKernel(const ucontext_t& interrupted, int tid) {
  if (!MayComeFromKernel(interrupted.uc_mcontext)) return false;
  const uint64_t user_ns = ReadClockNs(CpuClockOf(tid, CpuClock::kTickedInUserMode)).value_or(0);
  const uint64_t system_ns = ReadClockNs(CpuClockOf(tid, CpuClock::kTicked)).value_or(0) - user_ns;
  return std::exchange(system_ns_, system_ns) != system_ns;
}

uint64_t Sampler::WaitedNs(uint64_t cpu_ns, uint64_t now, double ns_per_cycle) {
  const uint64_t running = cpu_ns - std::min(cpu_ns, cpu_ns_);
  cpu_ns_ = cpu_ns;
  const uint64_t last_cycle = std::exchange(last_cycle_, now);
  const uint64_t elapsed = CyclesToNs(now - last_cycle, ns_per_cycle);
  sleeps_ = 0;
  if (last_cycle == 0 || elapsed < running + running / 8) return 0;

  // Waiting for a core stretches whatever code is running. Blocking belongs to no sample.
  rusage usage{};
  Syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  sleeps_ = usage.ru_nvcsw - std::exchange(voluntary_switches_, usage.ru_nvcsw);
  return sleeps_ == 0 ? elapsed - running : 0;
}

void Sampler::Sample(const Recorder& recorder, SampleRecorder& samples, const Registers& interrupted, int tid,
                     SampleWeight weight, uint64_t now) {
  const Stack stack = recorder.unwinder().Walk(
      {.registers = interrupted, .own_stack = recorder.stack(), .may_go_deep = true});
  if (const uint64_t audit_ns = AuditPeriodNs(tid); audit_ns != 0 && !hit_kernel_)
    step_test_.AddTick(PlaceOf(stack), static_cast<double>(weight.cpu_ns) / static_cast<double>(audit_ns));
  // The controller goes on working while recording is stopped.
  CreditFunctions(IsRecording() ? samples.AddSample(stack, weight, now) : samples.NoteStack(stack, now),
                  static_cast<uint32_t>(now), weight.cpu_ns);
}

void Sampler::Audit(const Recorder& recorder, const Registers& interrupted) {
  const Stack stack = recorder.unwinder().Walk({.registers = interrupted, .own_stack = recorder.stack()});
  if (step_test_.AddAudit(PlaceOf(stack))) paced_.is_in_step = true;
}

}  // namespace flip::runtime
