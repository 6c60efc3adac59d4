#include "runtime/life/confinement/making_way.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "runtime/life/processes/unpreload.h"
#include "runtime/life/profiler.h"
#include "runtime/life/signals/fatal_signals.h"
#include "runtime/os/clock.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"

namespace flip::runtime {
namespace {

constinit Mutex aside_mutex;  // It comes before `mutex`.
constinit Mutex mutex;
constinit std::atomic<int> watched_pid = 0;

// Under `mutex`.
constinit unsigned reasons_for_no_threads = 0;
constinit unsigned reasons_to_stay_aside = 0;
constinit bool was_on = false;
constinit std::array<SignalAction, NSIG> adapted_actions{};
constinit FixedText<300> farewell;

// Runs `step` under the mutex, as FLIP's own work, and leaves the calling thread as it found it.
template <typename Step>
void AsOwnWork(Step step) {
  const KeptProgramState kept;
  const BlockedSignals blocked;
  const std::lock_guard lock(mutex);
  step();
}

// For a change that no child of a fork may inherit half made.
template <typename Step>
void AsOwnWorkBetweenForks(Step step) {
  const BlockedSignals blocked;
  const std::lock_guard lock(aside_mutex);
  AsOwnWork(step);
}

// Leaves `step` out of the function that the calling thread is in.
template <typename Step>
void ChargedToFlip(Step step) {
  ThreadState* thread = current_thread;
  const UncountedScope uncounted(thread);
  const uint64_t begin = Cycles();
  const uint64_t begin_cpu_ns = OwnCpuNs();
  step();
  if (thread == nullptr || !thread->recorder.TryAcquire(FLIP_CALLER_REGISTERS().sp)) return;
  thread->spending.control_ns += OwnCpuNs() - begin_cpu_ns;
  thread->recorder.Discount(Cycles() - begin);
  thread->recorder.Release();
}

void AddReasonForNoThreads() {
  Profiler* profiler = Profiler::Get();
  if (reasons_for_no_threads++ > 0 || profiler == nullptr) return;
  ChargedToFlip([&] {
    profiler->snapshots().EndThread();
    TellServices<&Service::end_own_threads>();
  });
}

void DropReasonForNoThreads() {
  Profiler* profiler = Profiler::Get();
  // The count is already 0 in a child that a signal handler has forked meanwhile.
  if (reasons_for_no_threads == 0) return;
  if (--reasons_for_no_threads > 0 || profiler == nullptr) return;
  ChargedToFlip([&] {
    TellServices<&Service::restart_own_threads>();
    profiler->snapshots().StartThread();
  });
}

// sigaction() is FLIP's interposer, which returns the action that the program itself has set.
void RemoveSignalHandlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    adapted_actions[signal] = GetSignalAction(signal);
    struct sigaction programs{};
    if (adapted_actions[signal].IsFunction() && sigaction(signal, nullptr, &programs) == 0)
      Real().sigaction(signal, &programs, nullptr);
  }
}

void PutSignalHandlersBack() {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (adapted_actions[signal].IsFunction()) SetSignalAction(signal, adapted_actions[signal]);
  }
}

void SaveForGood(Profiler& profiler, std::string_view deed) {
  farewell = decltype(farewell)(
      program_invocation_short_name, " ", deed,
      ", which FLIP's own work could break, so its profile ends there and its counts are lower bounds; to "
      "profile the rest, run it without that");
  profiler.snapshot().set_farewell(farewell.c_str());
  profiler.patcher().orders().set_all_miss_calls(true);
  profiler.snapshots().Save({.is_last = true, .keeps_file = true});
  Print({farewell.view()});
}

void PauseForGood(Profiler& profiler) {
  const std::lock_guard lock(profiler.steering().mutex());
  was_on = profiler.steering().orders().on();
  profiler.steering().Switch(false);
  RestartTimers(0);  // New threads then get none.
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) thread->timer.Stop();
}

void EndPause(Profiler& profiler) {
  const std::lock_guard lock(profiler.steering().mutex());
  RestartTimers(profiler.controller().tick_period_ns());
  profiler.steering().Switch(was_on);
  profiler.patcher().orders().set_all_miss_calls(false);  // The profile shows that time as a pause.
}

}  // namespace

void PrepareToMakeWay() {
  mutex.ResetInChild();
  reasons_for_no_threads = 0;
  watched_pid = ProcessId();
}

bool InWatchedProcess() { return ProcessId() == watched_pid; }

Mutex& MakingWayMutex() { return aside_mutex; }

void EndOwnThreads() {
  if (!InWatchedProcess()) return;
  WaitIfDying();
  AsOwnWork(AddReasonForNoThreads);
}

void RestartOwnThreads() {
  if (InWatchedProcess()) AsOwnWork(DropReasonForNoThreads);
}

void StepAside(std::string_view deed) {
  if (!HasSteppedAside() && !InWatchedProcess()) return;
  WaitIfDying();
  const KeptProgramState kept;
  TellServices<&Service::end>();
  AsOwnWorkBetweenForks([&] {
    if (reasons_to_stay_aside++ > 0) return;
    Profiler* profiler = Profiler::Get();
    if (profiler != nullptr) {
      SaveForGood(*profiler, deed);
    } else {
      Print({program_invocation_short_name, " ", deed,
             ", which FLIP's own work could break, so what it loads or starts is not profiled"});
    }
    AddReasonForNoThreads();
    if (profiler != nullptr) {
      PauseForGood(*profiler);
      RemoveSignalHandlers();
      if (current_thread != nullptr) current_thread->signal_stack.Withdraw();
    }
    WaitIfDying();  // A handler that is already under way needs its system calls.
    TakeFlipOutOfEnvironment();
    FreezeCycles(true);
    has_stepped_aside = true;
  });
}

void StayAsideInChild() {
  mutex.ResetInChild();
  ++reasons_to_stay_aside;
}

void StepBackIn() {
  if (!HasSteppedAside()) return;
  AsOwnWorkBetweenForks([] {
    if (--reasons_to_stay_aside > 0) return;
    has_stepped_aside = false;
    const BlockedSignals blocked;  // AsOwnWork() could block none while FLIP stood aside.
    FreezeCycles(false);
    PutFlipBackIntoEnvironment();
    Profiler* profiler = Profiler::Get();
    if (profiler != nullptr) {
      if (current_thread != nullptr) current_thread->signal_stack.Install();
      profiler->snapshot().set_farewell(nullptr);
      PutSignalHandlersBack();
      EndPause(*profiler);
    }
    DropReasonForNoThreads();
    if (profiler != nullptr) profiler->snapshots().Save({});
    Print({"that has failed, so FLIP goes on"});
  });
}

}  // namespace flip::runtime
