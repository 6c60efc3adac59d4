#include "runtime/record/sampler.h"

#include <sys/resource.h>

#include <utility>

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

}  // namespace

uint64_t Sampler::Weigh(uint64_t cpu_ns, uint64_t now, double ns_per_cycle) {
  const uint64_t running = CpuSinceSample(cpu_ns);
  cpu_ns_ = cpu_ns;
  const uint64_t last_cycle = std::exchange(last_cycle_, now);
  const auto elapsed = static_cast<uint64_t>(static_cast<double>(now - last_cycle) * ns_per_cycle);
  if (last_cycle == 0 || elapsed < running + running / 8) return running;

  // Waiting for a core stretches whatever code is running. Blocking belongs to no sample.
  rusage usage{};
  Syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  return std::exchange(voluntary_switches_, usage.ru_nvcsw) == usage.ru_nvcsw ? elapsed : running;
}

void Sampler::Sample(const Recorder& recorder, SampleRecorder& samples, const Registers& interrupted,
                     SampleWeight weight, uint64_t now) {
  const Stack stack = recorder.unwinder().Walk(
      {.registers = interrupted, .own_stack = recorder.stack(), .may_go_deep = true});
  // The controller goes on working while recording is stopped.
  CreditFunctions(IsRecording() ? samples.AddSample(stack, weight, now) : samples.NoteStack(stack, now),
                  static_cast<uint32_t>(now), weight.cpu_ns);
}

}  // namespace flip::runtime
