#include "runtime/life/making_way.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "format/record_sink.h"
#include "runtime/life/fatal_signals.h"
#include "runtime/life/profiler.h"
#include "runtime/life/real_functions.h"
#include "runtime/life/unpreload.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/tool/life.h"
#include "runtime/services/trace/trace.h"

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
constinit std::atomic<bool> says_farewell = false;

// Runs `step` under the mutex, as FLIP's own work, and leaves the calling thread as it found it.
template <typename Step>
void AsOwnWork(Step step) {
  const int programs_errno = errno;
  const BlockedSignals blocked;
  const FloatState programs_floats = ExchangeFloatState(kDefaultFloatState);
  {
    const std::lock_guard lock(mutex);
    step();
  }
  ExchangeFloatState(programs_floats);
  errno = programs_errno;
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
  const uint64_t begin = Ticks();
  const uint64_t begin_cpu_ns = OwnCpuNs();
  step();
  if (thread == nullptr || !thread->recorder.TryAcquire(FLIP_CALLER_REGISTERS().sp)) return;
  thread->spending.control_ns += OwnCpuNs() - begin_cpu_ns;
  thread->recorder.Discount(Ticks() - begin);
  thread->recorder.Release();
}

void AddReasonForNoThreads() {
  Profiler* profiler = Profiler::Get();
  if (reasons_for_no_threads++ > 0 || profiler == nullptr) return;
  ChargedToFlip([&] {
    profiler->snapshots().EndThread();
    EndTraceThread();
  });
}

void DropReasonForNoThreads() {
  Profiler* profiler = Profiler::Get();
  // There is none left in a child that a signal handler has forked meanwhile.
  if (reasons_for_no_threads == 0) return;
  if (--reasons_for_no_threads > 0 || profiler == nullptr) return;
  ChargedToFlip([&] {
    RestartTraceThread();
    profiler->snapshots().StartThread();
  });
}

// The interposer tells the action that the program believes in.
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

void AddFarewell(format::RecordSink& sink) {
  if (says_farewell) sink.Add(format::WarningRecord{1}, {farewell.view()});
}

void SaveForGood(Profiler& profiler, std::string_view deed) {
  farewell = decltype(farewell)(
      program_invocation_short_name, " ", deed,
      ", which FLIP's own work could break, so its profile ends there and its counts are lower bounds; to "
      "profile the rest, run it without that");
  says_farewell = true;
  flip_add_record_source(AddFarewell);
  profiler.patcher().orders().set_all_miss_calls(true);
  profiler.snapshots().Save({.is_last = true, .keeps_file = true});
  Print({farewell.view()});
}

void SwitchOffForGood(Profiler& profiler) {
  const std::lock_guard lock(profiler.steering().mutex());
  was_on = profiler.steering().orders().on();
  profiler.steering().Switch(false);
  RestartTimers(0);  // New threads then get none.
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) thread->timer.Stop();
}

void SwitchBackOn(Profiler& profiler) {
  const std::lock_guard lock(profiler.steering().mutex());
  RestartTimers(profiler.controller().tick_period_ns());
  profiler.steering().Switch(was_on);
  profiler.patcher().orders().set_all_miss_calls(false);  // The time switched off tells the rest.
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
  const int programs_errno = errno;
  EndToolIfSafe();
  errno = programs_errno;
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
      SwitchOffForGood(*profiler);
      RemoveSignalHandlers();
      if (current_thread != nullptr) current_thread->signal_stack.Withdraw();
    }
    WaitIfDying();  // A handler that is already under way needs its system calls.
    TakeFlipOutOfEnvironment();
    FreezeTicks(true);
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
    const BlockedSignals blocked;  // The enclosing one has had no effect.
    FreezeTicks(false);
    PutFlipBackIntoEnvironment();
    says_farewell = false;
    Profiler* profiler = Profiler::Get();
    if (profiler != nullptr) {
      if (current_thread != nullptr) current_thread->signal_stack.Install();
      PutSignalHandlersBack();
      SwitchBackOn(*profiler);
    }
    DropReasonForNoThreads();
    if (profiler != nullptr) profiler->snapshots().Save({});
    Print({"that has failed, so FLIP goes on"});
  });
}

}  // namespace flip::runtime
