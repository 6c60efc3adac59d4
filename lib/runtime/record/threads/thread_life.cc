#include "runtime/record/threads/thread_life.h"

#include <sys/resource.h>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

void ThreadLife::Begin(uint64_t now) {
  begin_cycle_ = now;
  if (announced_cycle_ == 0) announced_cycle_ = now;
  // The end of an adopted thread goes unnoticed.
  changes_ += changes_ % 2 + 1;
}

void ThreadLife::End(uint64_t now) {
  if (changes_ % 2 == 0) return;
  rusage usage;
  if (Syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0 || usage.ru_nvcsw > 0) ++blockers_;
  ++changes_;
  earlier_cycles_ += now - begin_cycle_;
}

std::optional<ThreadLife::Reading> ThreadLife::Read(const ThreadState& thread) {
  const ThreadLife& life = thread.life;
  const uint64_t changes = life.changes_;
  const ThreadState::Status status = thread.status;
  const std::optional<uint64_t> cpu_ns = thread.RunningCpuNs();
  const bool has_ended = changes % 2 == 0;
  const Reading reading{.threads = thread.threads,
                        .blockers = life.blockers_,
                        .is_alive = !has_ended,
                        .cycles = life.earlier_cycles_ + (has_ended ? 0 : Cycles() - life.begin_cycle_),
                        .cpu_ns = cpu_ns.value_or(thread.last_cpu_ns),
                        .cycles_at_begin = life.earlier_cycles_,
                        .cpu_ns_at_begin = thread.earlier_cpu_ns,
                        .starting_cycles = life.begin_cycle_ - life.announced_cycle_};
  std::atomic_thread_fence(std::memory_order_acquire);
  const bool is_settled = has_ended ? status == ThreadState::Status::kEnding : cpu_ns.has_value();
  return is_settled && life.changes_ == changes ? std::optional(reading) : std::nullopt;
}

}  // namespace flip::runtime
