#include "runtime/record/sampler.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

// The controller ranks functions by time per call.
void CreditFunctions(const Stack& stack, uint32_t sample) {
  const std::span<Function> functions = Functions();
  for (const StackFrame& frame : stack.frames) {
    if (frame.id == kNoFunction) continue;
    Function& function = functions[frame.id];
    if (function.latest_sample.load(std::memory_order_relaxed) == sample) continue;
    function.latest_sample.store(sample, std::memory_order_relaxed);
    function.samples.fetch_add(1, std::memory_order_relaxed);
  }
}

}  // namespace

long TickTimer::Start(int tid, uint64_t period_ns) {
  sigevent event{};
  event.sigev_signo = kTickSignal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = tid;
  int id = kNone;
  if (const long result = Syscall(SYS_timer_create, CpuClockOf(tid), &event, &id); result < 0) return result;
  if (int none = kNone; !id_.compare_exchange_strong(none, id)) return Syscall(SYS_timer_delete, id);

  // The first tick comes early, so that short threads are sampled too.
  constexpr long kFirstTickNs = 50'000;
  const itimerspec schedule{.it_interval = {.tv_sec = static_cast<time_t>(period_ns / 1'000'000'000),
                                            .tv_nsec = static_cast<long>(period_ns % 1'000'000'000)},
                            .it_value = {.tv_sec = 0, .tv_nsec = kFirstTickNs}};
  return Syscall(SYS_timer_settime, id, 0, &schedule, nullptr);
}

void TickTimer::Stop() {
  if (const int id = id_.exchange(kNone); id != kNone) Syscall(SYS_timer_delete, id);
}

uint64_t Sampler::Weigh(uint64_t cpu_ns, uint64_t wall_ns) {
  const uint64_t running = cpu_ns - std::min(cpu_ns, std::exchange(cpu_ns_, cpu_ns));
  const uint64_t previous_wall_ns = std::exchange(wall_ns_, wall_ns);
  const uint64_t elapsed = wall_ns - previous_wall_ns;
  if (previous_wall_ns == 0 || elapsed < running + running / 8) return running;

  // Waiting for a core stretches whatever code is running. Blocking belongs to no sample.
  rusage usage{};
  Syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  return std::exchange(voluntary_switches_, usage.ru_nvcsw) == usage.ru_nvcsw ? elapsed : running;
}

void Sampler::Sample(Recorder& recorder, Unwinder& unwinder, const Registers& interrupted, uint64_t weight_ns,
                     uint64_t now) {
  const Stack stack = unwinder.Walk({.registers = interrupted, .own_stack = recorder.stack()});
  recorder.AddSample(stack, weight_ns, now);
  CreditFunctions(stack, static_cast<uint32_t>(now));
}

}  // namespace flip::runtime
