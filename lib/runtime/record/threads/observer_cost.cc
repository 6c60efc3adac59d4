#include "runtime/record/threads/observer_cost.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constexpr uint64_t kLongStepNs = 50'000;
constexpr uint64_t kNsPerAlarm = 500'000;
// The mean forgets half of its past after so many calls, or so much time.
constexpr uint64_t kRecentCalls = 4096;
constexpr uint64_t kRecentNs = 50'000'000;

// A guess, until the first tick.
constinit std::atomic<uint64_t> rate_ns = ObserverCost::kRateCycles / 2;

uint64_t ToNs(uint64_t cycles) {
  return cycles * rate_ns.load(std::memory_order_relaxed) / ObserverCost::kRateCycles;
}

}  // namespace

void ObserverCost::SetClockRate(uint64_t ns) {
  if (rate_ns.load(std::memory_order_relaxed) != ns) rate_ns.store(ns, std::memory_order_relaxed);
}

ObserverCost::Clocks ObserverCost::ReadClocks() {
  rusage usage{};
  Syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  const uint64_t cpu_ns = OwnCpuNs();
  return {.cycle = Cycles(), .cpu_ns = cpu_ns, .voluntary_switches = usage.ru_nvcsw};
}

uint64_t ObserverCost::CostOfLongStep(uint64_t begin, uint64_t elapsed_ns) {
  const Clocks before = std::exchange(anchor_, ReadClocks());
  if (before.cycle == 0 || begin > before.cycle + 2 * kAnchorCycles) return kLongStepNs;
  if (anchor_.voluntary_switches != before.voluntary_switches) return elapsed_ns;
  const uint64_t cpu_ns = anchor_.cpu_ns - before.cpu_ns;
  const uint64_t programs_ns = ToNs(begin - std::min(begin, before.cycle));
  return std::min(elapsed_ns, cpu_ns - std::min(cpu_ns, programs_ns));
}

uint64_t ObserverCost::EndStep(uint64_t begin, uint64_t end, bool recurs) {
  uint64_t ns = ToNs(end - std::min(begin, end));
  if (ns > kLongStepNs) ns = CostOfLongStep(begin, ns);
  // One long step may be an accident. In the mean it would stop all timing, and so never be put right.
  if (recurs) recent_ns_ += ns > kLongStepNs ? std::min(ns, std::exchange(last_long_ns_, ns)) : ns;
  ns_since_alarm_ += ns;
  return ns;
}

void ObserverCost::NoteCall() {
  if (recent_calls_ >= kRecentCalls || (recent_ns_ > kRecentNs && recent_calls_ >= 16)) {
    recent_calls_ /= 2;
    recent_ns_ /= 2;
  }
  ++recent_calls_;
}

bool ObserverCost::TakeCheckpointAlarm() {
  if (ns_since_alarm_ < kNsPerAlarm) return false;
  ns_since_alarm_ = 0;
  return true;
}

}  // namespace flip::runtime
