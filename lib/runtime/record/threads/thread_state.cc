#include "runtime/record/threads/thread_state.h"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/observer.h"

namespace flip::runtime {

constinit thread_local ThreadState* current_thread [[gnu::tls_model("initial-exec")]] = nullptr;

namespace {

using Status = ThreadState::Status;

constinit std::atomic<ThreadState*> first_thread = nullptr;
constexpr size_t kStatesBeforeBatches = 512;
constinit std::atomic<size_t> listed_states = 0;
constinit std::atomic<uint64_t> tick_period_ns = 0;  // 0 until the process is profiled.

constinit ThreadState* mute_state = nullptr;  // Its recorder is always busy.

void MakeCurrent(ThreadState& state) {
  current_thread = &state;
  SetSledBase(reinterpret_cast<uintptr_t>(&state));
}

ThreadState* NewState() {
  const size_t slots_offset = ThreadState::kCallsOffset + 2 * FunctionCapacity() * sizeof(uint64_t);
  const size_t unwinder_offset = slots_offset + services.slot_bytes;
  const size_t bytes = unwinder_offset + 2 * sizeof(Unwinder);
  char* memory = ReserveArray<char>(bytes);
  if (memory == nullptr) return nullptr;
  auto* state = new (memory) ThreadState;
  state->unwinder = reinterpret_cast<Unwinder*>(memory + unwinder_offset);
  state->spare_unwinder = state->unwinder + 1;
  state->slots = reinterpret_cast<std::byte*>(memory + slots_offset);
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
  ThreadState* Take(const Module* starter) {
    constexpr size_t kMaxLooks = 8;
    const std::lock_guard lock(mutex_);
    for (size_t looks = std::min(size_, kMaxLooks); looks > 0; --looks) {
      ThreadState& state = *std::exchange(first_, first_->next_leaver);
      --size_;
      // One record must not mix a library's helper with a thread of the program.
      const bool fits = state.threads == 0 || state.starter == starter;
      if (fits && (state.tid == 0 || Syscall(SYS_tgkill, ProcessId(), state.tid.load(), 0) == -ESRCH))
        return &state;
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

void StartTimer(ThreadState& state, uint64_t first_ns = 0) {
  state.sampler.RestartPace();
  const long result = state.timer.Start(state.tid, tick_period_ns, first_ns);
  // EINVAL: the thread has just ended.
  if (result < 0 && result != -EINVAL) {
    WarnLater(
        {"cannot create a CPU-time timer, so counted functions on some threads get no time; raise `ulimit "
         "-i`"});
  }
}

// A signal handler has forked in the middle of an event, which will go on with pointers into this state.
void ContinueInChild(ThreadState& state) {
  state.recorder.ForgetFigures(Cycles());
  state.samples.ForgetFigures();
  std::fill_n(state.calls(), Functions().size(), 0);
  std::fill_n(state.calls_at_review(), Functions().size(), 0);
  state.next = nullptr;
  state.tid = ThreadId();
  state.threads = 1;
  state.earlier_cpu_ns = state.last_cpu_ns = 0;
  new (&state.life) ThreadLife;
  state.life.Begin(Cycles());
  state.spending = {};
  state.control = {};
  new (&state.sampler) Sampler;
  state.observed.mirror.Silence();
  state.observed.cost = {};
  new (&state.tallies) Tallies;
  first_thread = &state;
  state.timer.Stop();
  StartTimer(state);
  TellServices<&Service::begin_thread>(state);
}

}  // namespace

std::optional<uint64_t> ThreadState::RunningCpuNs() const {
  if (status != Status::kRunning && status != Status::kAdopted) return std::nullopt;
  const std::optional<uint64_t> own_ns = ReadClockNs(CpuClockOf(tid));
  if (!own_ns) return std::nullopt;
  return earlier_cpu_ns + *own_ns;
}

ThreadState* FirstThread() { return first_thread; }

ThreadState* AcquireThreadState(const Module* starter) {
  const BlockedSignals blocked;
  if (ThreadState* state = leavers.Take(starter)) {
    state->starter = starter;
    state->status = Status::kStarting;
    state->life.Announce(Cycles());
    return state;
  }
  ThreadState* state = NewListedState();
  if (state == nullptr) {
    WarnLater({"no memory for a new thread's profile, so its calls may be miscounted; raise `ulimit -v`"});
    return nullptr;
  }
  state->starter = starter;
  if (listed_states > kStatesBeforeBatches) AddSpareStates();
  state->life.Announce(Cycles());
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
  state.sampler.BeginThread(state.last_cpu_ns);
  state.earlier_cpu_ns = state.last_cpu_ns;
  ++state.threads;
  state.recorder.BeginThread(stack, Cycles());
  state.samples.BeginThread();
  // The end of an adopted thread shows only now.
  if (IsObserved() && state.observed.is_open) EndObservedThread(state, 0);
  state.observed.is_open = true;
  state.life.Begin(Cycles());
  MakeCurrent(state);
  state.tid = ThreadId();
  state.status = status;
  if (status == Status::kAdopted) leavers.Add(state);
  if (tick_period_ns == 0) return;
  state.signal_stack.Install();
  StartTimer(state, state.sampler.RestOfPeriodNs(state.earlier_cpu_ns, tick_period_ns));
  TellServices<&Service::begin_thread>(state);
}

void EndThread(ThreadState& state) {
  state.timer.Stop();
  if (tick_period_ns != 0) {
    TellServices<&Service::end_thread>(state);
    state.last_cpu_ns = state.earlier_cpu_ns + OwnCpuNs();
    const uint64_t now = Cycles();
    state.labels.LeaveTeam(now);
    state.recorder.EndThread(now);
    if (IsObserved()) EndObservedThread(state, now);
  }
  state.life.End(Cycles());
  state.observed.is_open = false;
  if (state.status.exchange(Status::kEnding) == Status::kRunning) leavers.Add(state);
}

void BeginThreadInChild() {
  ThreadState* in_parent = current_thread;
  for (ThreadState* state = first_thread; state != nullptr; state = state->next)
    TellServices<&Service::drop_thread>(*state);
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
    state->recorder.RestartClock(Cycles());
    if (is_caller) state->signal_stack.Install();
    StartTimer(*state);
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

// If the recorder is busy, the interrupted event or tick reads the meters itself.
UncountedScope::UncountedScope(ThreadState* state)
    : state_(state != nullptr && !state->recorder.busy() ? state : nullptr) {
  if (state_ != nullptr) ReadMeters(*state_);
}

UncountedScope::~UncountedScope() {
  if (state_ != nullptr) SkipMeters(*state_);
}

ScratchScope::ScratchScope(ThreadState& scratch) : previous_(current_thread), previous_base_(SledBase()) {
  scratch.recorder.BeginThread({}, Cycles());
  MakeCurrent(scratch);
  uncounted_.emplace(previous_);
}

ScratchScope::~ScratchScope() {
  uncounted_.reset();
  current_thread = previous_;
  SetSledBase(previous_base_);
}

bool MutedScope::Prepare() {
  SpeedUpSledBase();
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
