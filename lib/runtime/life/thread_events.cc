#include "runtime/life/thread_events.h"

#include <mqueue.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "runtime/life/other_runtimes.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/tick_signal.h"
#include "runtime/record/threads/thread_state.h"

extern "C" void* __libc_stack_end;

namespace flip::runtime {
namespace {

constinit std::atomic<bool> watching = false;
constinit bool sanitizer_follows = false;
constinit pthread_key_t end_key = 0;

// A key's destructor runs however the thread ends, and after those of its thread_local objects.
void OnThreadEnd(void*) {
  const BlockedSignals blocked;
  if (current_thread != nullptr) EndThread(*current_thread);
}

void Begin(ThreadState& state, AddressRange stack) {
  BeginThread(state, stack, ThreadState::Status::kRunning);
  pthread_setspecific(end_key, &state);
}

AddressRange MainStack() {
  constexpr rlim_t kLargest = rlim_t{16} << 30;
  // The arguments and the environment lie above, and count against the limit.
  constexpr rlim_t kSlackShare = 4;
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const rlim_t size = std::min(limit.rlim_cur, kLargest);
  const auto top = reinterpret_cast<uintptr_t>(__libc_stack_end);
  return {top - (size - size / kSlackShare), top};
}

// glibc puts the thread pointer within a page of the top of the thread's stack.
AddressRange NewThreadStack(size_t bytes) {
  return {ThreadPointer() - bytes + 2 * PageSize(), ThreadPointer()};
}

// Not noexcept: pthread_exit and cancellation unwind through here.
void* RunThread(void* argument) {
  auto& state = *static_cast<ThreadState*>(argument);
  const ThreadStart start = state.start;
  ChangeSignalMask(SIG_BLOCK, kAllSignals);
  Begin(state, NewThreadStack(start.stack_bytes));
  ReclaimTickSignal();
  ChangeSignalMask(SIG_SETMASK, start.signal_mask);
  return start.routine(start.argument);
}

int RunC11Thread(void* argument) { return static_cast<int>(reinterpret_cast<intptr_t>(RunThread(argument))); }

void PrepareStart(ThreadState& state, const ThreadStart& start, const pthread_attr_t* attributes) {
  state.start = start;
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &state.start.stack_bytes);
  if (sigset_t mask; attributes != nullptr && pthread_attr_getsigmask_np(attributes, &mask) == 0) {
    std::memcpy(&state.start.signal_mask, &mask, sizeof(SignalSet));
  }
}

// `create` starts RunThread on its argument, and returns 0 on success.
template <typename Create>
int CreateWatchedThread(ThreadState& state, ThreadStart start, const pthread_attr_t* attributes,
                        Create create) {
  // The new thread inherits this mask, so no handler runs on it while it still counts into this thread's
  // state.
  const BlockedSignals blocked(kAllButTick);
  start.signal_mask = blocked.previous();
  PrepareStart(state, start, attributes);
  const int result = create(&state);
  ReclaimTickSignal();
  if (result != 0) ReturnThreadState(state);
  return result;
}

// A sanitizer that comes after FLIP reports its caller as the thread's creator, so pthread_create() must
// reach it by a tail call, and can keep nothing on its own stack. The sanitizer blocks signals itself.
[[gnu::noinline]] void PrepareStartBySanitizer(ThreadState& state, void* (*routine)(void*), void* argument,
                                               const pthread_attr_t* attributes) {
  PrepareStart(state,
               {.routine = routine, .argument = argument, .signal_mask = ChangeSignalMask(SIG_BLOCK, 0)},
               attributes);
}

[[gnu::noinline]] int CreatePosixThread(ThreadState& state, pthread_t* thread,
                                        const pthread_attr_t* attributes, void* (*routine)(void*),
                                        void* argument) {
  return CreateWatchedThread(state, {.routine = routine, .argument = argument}, attributes, [&](void* start) {
    return Real().pthread_create(thread, attributes, RunThread, start);
  });
}

// Null if the new thread is not to be watched.
template <typename Routine>
ThreadState* StateForNewThread(Routine* routine) {
  if (!watching || AskServices<&Service::runs_own_code>()) return nullptr;
  return AcquireThreadState(ModuleAt(reinterpret_cast<uintptr_t>(routine)));
}

// glibc takes the tick's signal at its first thread, even if that is a tool's.
int AfterUnwatchedThread(int result) {
  ReclaimTickSignal();
  return result;
}

// libc starts a thread for each SIGEV_THREAD notification, bypassing pthread_create(). A stand-in for each
// distinct function leaves the program's value alone, and needs no memory for each timer.
using Notification = void (*)(sigval);
constinit std::array<std::atomic<Notification>, 32> notifications{};

template <size_t kIndex>
void RunNotification(sigval value) {
  if (current_thread == nullptr) {
    const BlockedSignals blocked;
    if (ThreadState* state = AcquireThreadState()) Begin(*state, {});
    ReclaimTickSignal();
  }
  notifications[kIndex].load()(value);
}

template <size_t... kIndices>
Notification StandInFor(Notification function, std::index_sequence<kIndices...>) {
  constexpr std::array kStandIns = {RunNotification<kIndices>...};
  for (size_t i = 0; i < notifications.size(); ++i) {
    Notification held = nullptr;
    if (notifications[i].compare_exchange_strong(held, function) || held == function) return kStandIns[i];
  }
  return function;
}

sigevent Watched(sigevent event) {
  event.sigev_notify_function =
      StandInFor(event.sigev_notify_function, std::make_index_sequence<notifications.size()>());
  return event;
}

}  // namespace

bool WatchThreads() {
  ThreadState* state = AcquireThreadState();
  if (state == nullptr || pthread_key_create(&end_key, OnThreadEnd) != 0) return false;
  Begin(*state, MainStack());
  const Module* next = ModuleAt(reinterpret_cast<uintptr_t>(Real().pthread_create));
  sanitizer_follows = next != nullptr && IsSanitizer(*next);
  watching = true;
  return true;
}

FLIP_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                               void* argument) noexcept {
  ThreadState* state = StateForNewThread(routine);
  if (state == nullptr)
    return AfterUnwatchedThread(Real().pthread_create(thread, attributes, routine, argument));
  if (sanitizer_follows) {
    PrepareStartBySanitizer(*state, routine, argument, attributes);
    return Real().pthread_create(thread, attributes, RunThread, state);
  }
  return CreatePosixThread(*state, thread, attributes, routine, argument);
}

FLIP_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  if (!watching || event == nullptr || event->sigev_notify != SIGEV_THREAD)
    return Real().timer_create(clock, event, timer);
  sigevent watched = Watched(*event);
  return Real().timer_create(clock, &watched, timer);
}

FLIP_EXPORT int mq_notify(mqd_t queue, const sigevent* event) noexcept {
  if (!watching || event == nullptr || event->sigev_notify != SIGEV_THREAD)
    return Real().mq_notify(queue, event);
  const sigevent watched = Watched(*event);
  return Real().mq_notify(queue, &watched);
}

FLIP_EXPORT int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  ThreadState* state = StateForNewThread(routine);
  if (state == nullptr) return AfterUnwatchedThread(Real().thrd_create(thread, routine, argument));
  // Both kinds of routine return in the same register, and RunC11Thread keeps only the int.
  auto* as_posix = reinterpret_cast<void* (*)(void*)>(reinterpret_cast<void (*)()>(routine));
  static_assert(thrd_success == 0);
  return CreateWatchedThread(*state, {.routine = as_posix, .argument = argument}, nullptr,
                             [&](void* start) { return Real().thrd_create(thread, RunC11Thread, start); });
}

}  // namespace flip::runtime
