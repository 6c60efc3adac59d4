#include "runtime/services/tool/gateway.h"

#include <sys/mman.h>

#include <new>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

// As much as a thread usually has. Only touched pages count.
constexpr size_t kStackBytes = size_t{8} << 20;
// A thread in the tool may be waiting for a lock that the waiting one holds.
constexpr uint64_t kLongestWaitNs = 2'000'000'000;

constinit size_t register_bytes = 0;
constinit std::atomic<ToolThread*> first = nullptr;
constinit std::atomic<uint32_t> forks = 0;
constinit std::atomic<bool> closed = false;

struct Own {
  ToolThread* thread;
  const MutedScope* muted;  // Null outside the tool.
  bool retired;
  bool forking;
};
constinit thread_local Own own [[gnu::tls_model("initial-exec")]]{};

ToolThread* NewToolThread() {
  char* memory = ReserveArray<char>(kStackBytes + register_bytes + sizeof(ToolThread));
  if (memory == nullptr) {
    WarnLater({"no memory for the tool's stack, so it misses some calls; raise `ulimit -v`"});
    return nullptr;
  }
  Syscall(SYS_mprotect, memory, PageSize(), PROT_NONE);
  auto* thread = new (memory + kStackBytes + register_bytes) ToolThread;
  thread->registers = memory + kStackBytes;
  thread->next = first;
  while (!first.compare_exchange_weak(thread->next, thread)) {
  }
  return thread;
}

void WaitForOtherVisits() {
  constexpr uint64_t kPollNs = 50'000;
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
  std::atomic<uint32_t> never_changes = 0;
  for (const ToolThread* thread = first; thread != nullptr; thread = thread->next) {
    while (thread != own.thread && thread->visiting && MonotonicNs() < deadline_ns)
      WaitWhileEqual(never_changes, 0, kPollNs);
  }
}

}  // namespace

bool OpenGateway() {
  register_bytes = PrepareToRunApart();
  return MutedScope::Prepare();
}

ToolThread* OwnToolThread() { return own.thread; }

ToolThread* TakeToolThread() {
  if (own.thread != nullptr || own.retired) return own.thread;
  for (ToolThread* thread = first; thread != nullptr; thread = thread->next) {
    if (!thread->taken && !thread->taken.exchange(true)) return own.thread = thread;
  }
  return own.thread = NewToolThread();
}

ToolThread* TakeLastToolThread() {
  own.retired = false;
  return TakeToolThread();
}

void RetireToolThread() { own.retired = true; }

ToolThread* FirstToolThread() { return first; }

bool IsInTool() { return own.muted != nullptr; }

SignalSet SignalsToBlock(bool may_be_on_signal_stack) {
  // A crash of the tool should still leave a profile.
  constexpr SignalSet kFaults =
      SetOf(SIGSEGV) | SetOf(SIGBUS) | SetOf(SIGFPE) | SetOf(SIGILL) | SetOf(SIGTRAP) | SetOf(SIGSYS);
  return may_be_on_signal_stack ? kAllSignals : kAllButTick & ~kFaults;
}

Visit::Visit(ToolThread& thread, bool is_last) : thread_(thread) {
  // Announced before the look at the others, who do the same the other way round.
  thread.visiting = true;
  if (!is_last && !own.forking && forks != 0) {
    has_waited_ = true;
    const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
    for (uint32_t seen = forks; seen != 0 && MonotonicNs() < deadline_ns; seen = forks) {
      thread.visiting = false;
      WaitWhileEqual(forks, seen, kLongestWaitNs);
      thread.visiting = true;
    }
  }
  if (!is_last && (own.forking || closed)) return;
  thread.admitted.store(true, std::memory_order_relaxed);
  own.muted = &muted_.emplace();
}

Visit::~Visit() {
  own.muted = nullptr;
  muted_.reset();
  thread_.admitted.store(false, std::memory_order_release);
  thread_.visiting.store(false, std::memory_order_release);
  if (own.retired) std::exchange(own.thread, nullptr)->taken = false;
}

void Visit::Run(void (*function)(void*), void* argument) { RunApart(function, argument, thread_.registers); }

bool CloseGateway() {
  if (closed.exchange(true)) return false;
  WaitForOtherVisits();
  return true;
}

bool IsGatewayClosed() { return closed; }

// The child must not inherit a lock that the tool holds on another thread.
void HoldGatewayForFork() {
  own.forking = true;
  ++forks;
  WaitForOtherVisits();
  // The tool itself is forking, and the child has to continue the thread's real state.
  if (own.muted != nullptr) own.muted->Suspend();
}

void ReleaseGatewayAfterFork(bool in_child) {
  if (own.muted != nullptr) MutedScope::Resume();
  own.forking = false;
  if (!in_child) {
    --forks;
    return WakeAll(forks);
  }
  forks = 0;
  first = own.thread;
  if (own.thread != nullptr) own.thread->next = nullptr;
}

}  // namespace flip::runtime
