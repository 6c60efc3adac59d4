#include "runtime/record/threads/thread_state.h"

#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/observer.h"

#if defined(__x86_64__)
#include <asm/prctl.h>
#endif

namespace flip::runtime {

constinit thread_local ThreadState* current_thread [[gnu::tls_model("initial-exec")]] = nullptr;

namespace {

using Status = ThreadState::Status;

constinit std::atomic<ThreadState*> first_thread = nullptr;
constexpr size_t kStatesBeforeBatches = 512;
constinit std::atomic<size_t> listed_states = 0;
constinit std::atomic<uint64_t> tick_period_ns = 0;  // 0 until the process is profiled.

constinit ThreadState* mute_state = nullptr;  // Its recorder is always busy.
constinit bool can_write_base = false;

// Counted sleds and the fast path reach the thread's state through %gs, which the ABI leaves free.
uintptr_t SledBase() {
  uintptr_t base = 0;
#if defined(__x86_64__)
  Syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
#endif
  return base;
}

void SetSledBase([[maybe_unused]] uintptr_t base) {
#if defined(__x86_64__)
  if (can_write_base) {
    asm volatile("wrgsbase %0" : : "r"(base) : "memory");
  } else {
    Syscall(SYS_arch_prctl, ARCH_SET_GS, base);
  }
#endif
}

void MakeCurrent(ThreadState& state) {
  current_thread = &state;
  SetSledBase(reinterpret_cast<uintptr_t>(&state));
}

ThreadState* NewState() {
  const size_t unwinder_offset = ThreadState::kCallsOffset + 2 * FunctionCapacity() * sizeof(uint64_t);
  const size_t bytes = unwinder_offset + 2 * sizeof(Unwinder);
  char* memory = ReserveArray<char>(bytes);
  if (memory == nullptr) return nullptr;
  auto* state = new (memory) ThreadState;
  state->unwinder = reinterpret_cast<Unwinder*>(memory + unwinder_offset);
  state->spare_unwinder = state->unwinder + 1;
  if (!state->recorder.Init(*state->unwinder)) {
    ReleasePages(memory, bytes);
    return nullptr;
  }
  state->recorder.Grant(Budget::kMinCredit);
  return state;
}

// The states whose threads have ended, or may do so unnoticed, oldest first. Signals must be blocked.
class Leavers {
 public:
  void Add(ThreadState& state) {
    const std::lock_guard lock(mutex_);
    Append(state);
  }

  // One whose thread is gone, or null. It looks at only a few, and moves the living to the back, so the cost
  // does not grow with the number of threads.
  ThreadState* Take() {
    constexpr size_t kMaxLooks = 8;
    const std::lock_guard lock(mutex_);
    for (size_t looks = std::min(size_, kMaxLooks); looks > 0; --looks) {
      ThreadState& state = *std::exchange(first_, first_->next_leaver);
      --size_;
      if (state.tid == 0 || Syscall(SYS_tgkill, ProcessId(), state.tid.load(), 0) == -ESRCH) return &state;
      Append(state);
    }
    return nullptr;
  }

  void ResetInChild() {
    mutex_.ResetInChild();
    size_ = 0;
  }

 private:
  void Append(ThreadState& state) {
    (size_++ == 0 ? first_ : last_->next_leaver) = &state;
    last_ = &state;
  }

  Mutex mutex_;
  ThreadState* first_ = nullptr;
  ThreadState* last_ = nullptr;
  size_t size_ = 0;
};

constinit Leavers leavers;

ThreadState* NewListedState() {
  ThreadState* state = NewState();
  if (state == nullptr) return nullptr;
  state->next = first_thread;
  while (!first_thread.compare_exchange_weak(state->next, state)) {
  }
  ++listed_states;
  return state;
}

// A process has room for some 65,000 mappings, and each thread's stack takes two. Reservations that follow
// each other merge into one, so FLIP hardly lowers the number of threads that a program can have.
void AddSpareStates() {
  constexpr int kBatch = 32;
  for (int i = 0; i < kBatch; ++i) {
    ThreadState* state = NewListedState();
    if (state == nullptr) return;
    state->signal_stack.ReserveWithoutGuard();
    ReturnThreadState(*state);
  }
}

void StartTimer(ThreadState& state) {
  const long result = state.timer.Start(state.tid, tick_period_ns);
  // EINVAL: the thread has just ended.
  if (result < 0 && result != -EINVAL) {
    WarnLater(
        {"cannot create a CPU-time timer, so counted functions on some threads get no time; raise `ulimit "
         "-i`"});
  }
}

// Their page faults are not the program's.
void PrepareCallCounts(ThreadState& state) {
  PrepareForWriting(reinterpret_cast<uintptr_t>(state.calls()),
                    reinterpret_cast<uintptr_t>(state.calls() + Functions().size()));
}

// Opening counters costs as much as a short thread itself, so a stream of those must partly go without.
bool CanAffordCounters(const ThreadState& state) {
  constexpr uint64_t kAllowanceNs = 20'000'000;
  return metrics.cpu_ns_per_opening_ns == 0 ||
         state.spending.opening_ns <= kAllowanceNs + state.last_cpu_ns / metrics.cpu_ns_per_opening_ns;
}

template <typename Step>
void PayForCounters(ThreadState& state, Step step) {
  const uint64_t begin_ns = OwnCpuNs();
  step();
  const uint64_t cost_ns = OwnCpuNs() - begin_ns;
  state.spending.opening_ns += cost_ns;
  state.spending.control_ns += cost_ns;
}

void BeginThreadsCounters(ThreadState& state) {
  if (!IsCountingMetrics()) return;
  state.counters.End();  // Those of an adopted thread, whose end went unnoticed.
  BeginCounting(state);
  if (!state.counters.begun())
    NoteGap("the overhead target did not allow counters for each of so many short threads; use --target off");
}

void EndThreadsCounters(ThreadState& state) {
  if (!state.counters.begun()) return;
  ChargeMetrics(state);
  PayForCounters(state, [&] { state.counters.End(); });
}

// A signal handler has forked in the middle of an event, which will go on with pointers into this state.
void ContinueInChild(ThreadState& state) {
  state.recorder.ForgetFigures(Ticks());
  std::fill_n(state.calls(), Functions().size(), 0);
  std::fill_n(state.calls_at_review(), Functions().size(), 0);
  state.next = nullptr;
  state.tid = ThreadId();
  state.threads = 1;
  state.earlier_cpu_ns = state.last_cpu_ns = 0;
  state.spending = {};
  state.control = {};
  state.sampler = {};
  state.observed.mirror.Silence();
  state.observed.cost = {};
  state.observed.trace = nullptr;
  first_thread = &state;
  state.timer.Stop();
  StartTimer(state);
  BeginThreadsCounters(state);
  state.counters.ForgetFigures();
}

}  // namespace

std::optional<uint64_t> ThreadState::RunningCpuNs() const {
  if (status != Status::kRunning && status != Status::kAdopted) return std::nullopt;
  const std::optional<uint64_t> own_ns = ReadClockNs(CpuClockOf(tid));
  if (!own_ns) return std::nullopt;
  return earlier_cpu_ns + *own_ns;
}

ThreadState* FirstThread() { return first_thread; }

ThreadState* AcquireThreadState() {
  const BlockedSignals blocked;
  if (ThreadState* state = leavers.Take()) {
    state->status = Status::kStarting;
    return state;
  }
  ThreadState* state = NewListedState();
  if (state == nullptr) {
    WarnLater({"no memory for a new thread's profile, so its calls may be miscounted; raise `ulimit -v`"});
  } else if (listed_states > kStatesBeforeBatches) {
    AddSpareStates();
  }
  return state;
}

ThreadState* NewScratchState() {
  ThreadState* state = NewState();
  if (state != nullptr) state->status = Status::kScratch;
  return state;
}

void ReturnThreadState(ThreadState& state) {
  const BlockedSignals blocked;
  state.tid = 0;
  state.status = Status::kEnding;
  leavers.Add(state);
}

void BeginThread(ThreadState& state, AddressRange stack, Status status) {
  state.timer.Stop();
  state.signal_stack.ForgetThread();
  state.sampler.ForgetThread();
  state.earlier_cpu_ns = state.last_cpu_ns;
  ++state.threads;
  state.recorder.BeginThread(stack, Ticks());
  // The end of an adopted thread shows only now.
  if (IsObserved() && state.observed.is_open) EndObservedThread(state, 0);
  state.observed.is_open = true;
  MakeCurrent(state);
  state.tid = ThreadId();
  state.status = status;
  if (status == Status::kAdopted) leavers.Add(state);
  if (tick_period_ns == 0) return;
  state.signal_stack.Install();
  StartTimer(state);
  if (!IsCountingMetrics()) return;
  BeginThreadsCounters(state);
  state.recorder.RestartClock(Ticks());
}

void EndThread(ThreadState& state) {
  state.timer.Stop();
  if (tick_period_ns != 0) {
    EndThreadsCounters(state);
    state.last_cpu_ns = state.earlier_cpu_ns + OwnCpuNs();
    const uint64_t now = Ticks();
    state.recorder.EndThread(now);
    if (IsObserved()) EndObservedThread(state, now);
  }
  state.observed.is_open = false;
  if (state.status.exchange(Status::kEnding) == Status::kRunning) leavers.Add(state);
}

void BeginThreadInChild() {
  ThreadState* in_parent = current_thread;
  // The inherited descriptors count the parent's threads.
  for (ThreadState* state = first_thread; state != nullptr; state = state->next) state->counters.End();
  first_thread = nullptr;
  listed_states = 0;
  leavers.ResetInChild();
  if (in_parent != nullptr && in_parent->recorder.busy()) return ContinueInChild(*in_parent);
  // A new state is cheaper than clearing the old one, whose pages are shared with the parent.
  ThreadState* state = AcquireThreadState();
  if (state == nullptr) return;
  if (in_parent != nullptr) state->signal_stack = in_parent->signal_stack;
  BeginThread(*state, in_parent != nullptr ? in_parent->recorder.stack() : AddressRange{}, Status::kRunning);
}

void StartProfilingThreads(uint64_t period_ns, uint64_t own_cpu_origin_ns) {
  tick_period_ns = period_ns;
  for (ThreadState* state = first_thread; state != nullptr; state = state->next) {
    if (state->status != Status::kRunning) continue;
    const bool is_caller = state->tid == ThreadId();
    state->earlier_cpu_ns =
        -(is_caller ? own_cpu_origin_ns : ReadClockNs(CpuClockOf(state->tid)).value_or(0));
    state->recorder.RestartClock(Ticks());
    if (is_caller) state->signal_stack.Install();
    StartTimer(*state);
    if (!is_caller || !IsCountingMetrics()) continue;
    state->spending.control_ns -= std::exchange(state->spending.opening_ns, 0);  // It was part of start-up.
    PrepareCallCounts(*state);
    state->counters.ForgetFigures();
  }
}

void RestartTimers(uint64_t period_ns) {
  tick_period_ns = period_ns;
  for (ThreadState* state = first_thread; state != nullptr; state = state->next) {
    if (state->status != Status::kRunning && state->status != Status::kAdopted) continue;
    state->timer.Stop();
    StartTimer(*state);
  }
}

void BeginCounting(ThreadState& state) {
  const Status status = state.status;
  if ((status != Status::kRunning && status != Status::kAdopted) || !CanAffordCounters(state)) return;
  if (state.tid != ThreadId()) return;  // The child of a vfork.
  PayForCounters(state, [&] {
    if (state.counters.rows() == 0) {
      PrepareCallCounts(state);
      state.recorder.Grant(Budget::kMinCreditOfDearCalls);
    }
    state.counters.Begin();
  });
}

// Whatever holds a busy recorder sees to the metrics itself.
UncountedScope::UncountedScope(ThreadState* state)
    : state_(state != nullptr && !state->recorder.busy() ? state : nullptr) {
  if (state_ != nullptr) ChargeMetrics(*state_);
}

UncountedScope::~UncountedScope() {
  if (state_ != nullptr) SkipMetrics(*state_);
}

ScratchScope::ScratchScope(ThreadState& scratch) : previous_(current_thread), previous_base_(SledBase()) {
  scratch.recorder.BeginThread({}, Ticks());
  MakeCurrent(scratch);
  uncounted_.emplace(previous_);
}

ScratchScope::~ScratchScope() {
  uncounted_.reset();
  current_thread = previous_;
  SetSledBase(previous_base_);
}

bool MutedScope::Prepare() {
  constexpr unsigned long kBaseInstructions = 2;  // HWCAP2_FSGSBASE
  can_write_base = (getauxval(AT_HWCAP2) & kBaseInstructions) != 0;
  mute_state = NewScratchState();
  return mute_state != nullptr && mute_state->recorder.TryAcquire(1);
}

MutedScope::MutedScope()
    : previous_(current_thread),
      previous_base_(previous_ != nullptr ? reinterpret_cast<uintptr_t>(previous_) : SledBase()) {
  Resume();
}

void MutedScope::Suspend() const {
  SetSledBase(previous_base_);
  current_thread = previous_;
}

void MutedScope::Resume() { MakeCurrent(*mute_state); }

}  // namespace flip::runtime
