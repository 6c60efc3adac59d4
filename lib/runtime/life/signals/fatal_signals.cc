#include "runtime/life/signals/fatal_signals.h"

#include <charconv>

#include "runtime/life/profiler.h"
#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"
#include "runtime/os/valgrind.h"
#include "runtime/output/entries.h"

namespace flip::runtime {
namespace {

constinit std::atomic<int> dying_tid = 0;
constinit std::atomic<uint32_t> stopped_threads = 0;

bool InOwnProcess() { return Profiler::Get()->snapshots().InOwnProcess(); }

void NoteStack(const ucontext_t& interrupted) {
  const BlockedSignals blocked;
  const Registers registers = RegistersOf(interrupted.uc_mcontext);
  ThreadState* thread = current_thread;
  if (thread != nullptr && InOwnProcess() && thread->recorder.TryAcquire(registers.sp)) {
    // After an overflow the stack pointer may be outside the stack, so trust no part of it.
    thread->samples.NoteStack(thread->unwinder->Walk({.registers = registers, .own_stack = {}}), Cycles());
    thread->recorder.Release();
  }
}

void StopOtherThreads(const ucontext_t& interrupted) {
  // Valgrind runs one thread at a time, and there are no ticks to stop the others with.
  if (!InOwnProcess() || IsUnderValgrind()) return;
  if (int none = 0; !dying_tid.compare_exchange_strong(none, ThreadId())) return WaitIfDying(&interrupted);
  uint32_t others = 0;
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (thread->status != ThreadState::Status::kRunning || thread->tid == dying_tid) continue;
    SendTick(thread->tid);
    ++others;
  }
  // Each notes where it was. One that has the tick blocked never answers.
  constexpr uint64_t kLongestStopNs = 500'000'000;
  const uint64_t deadline_ns = MonotonicNs() + kLongestStopNs;
  for (uint32_t stopped = stopped_threads; stopped < others && MonotonicNs() < deadline_ns;
       stopped = stopped_threads) {
    WaitWhileEqual(stopped_threads, stopped, kLongestStopNs / 10);
  }
}

bool HasAskedForSigio() {
  const long directory = OpenDirectory("/proc/thread-self/fd");
  const bool has_asked = AnyEntry(directory, [](std::string_view name) {
    int descriptor = -1;
    std::from_chars(name.begin(), name.end(), descriptor);
    const long flags = Syscall(SYS_fcntl, descriptor, F_GETFL);
    return flags > 0 && (flags & O_ASYNC) != 0 && Syscall(SYS_fcntl, descriptor, F_GETSIG) == 0;
  });
  Syscall(SYS_close, directory);
  return has_asked;
}

// Nothing in a SIGIO tells whether a SampleEvent has sent it.
bool IsOfSampleEvent(const siginfo_t& info) {
  return info.si_signo == SIGIO && info.si_code == SI_KERNEL && current_thread != nullptr &&
         current_thread->sampler.paced().period_ns != 0 && !HasAskedForSigio();
}

}  // namespace

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  if (IsOfSampleEvent(*info)) return Profiler::Get()->snapshots().EndSampleEvents();
  auto& interrupted = *static_cast<ucontext_t*>(context);
  StopOtherThreads(interrupted);
  SaveProfile({.ending = format::Ending::kSignal, .signal = signal, .is_last = true}, interrupted);
  SetSignalAction(signal, {});
  // Inside sigsuspend() the mask to return to may block it.
  sigdelset(&interrupted.uc_sigmask, signal);
  if (!IsUnderValgrind()) return SendToThread(ThreadId(), *info);
  // Valgrind takes a fault that is sent for one of its own. The instruction will fault again by itself.
  const bool is_fault =
      info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL);
  if (!is_fault) Syscall(SYS_tgkill, ProcessId(), ThreadId(), signal);
}

void SaveProfile(const Occasion& occasion, const ucontext_t& interrupted) {
  NoteStack(interrupted);
  Profiler::Get()->snapshots().Save(occasion);
}

void WaitIfDying(const ucontext_t* interrupted) {
  if (dying_tid == 0 || dying_tid == ThreadId() || !InOwnProcess()) return;
  if (interrupted != nullptr) NoteStack(*interrupted);
  const BlockedSignals blocked;
  ++stopped_threads;
  WakeAll(stopped_threads);
  // Not for ever: a debugger can take the signal away.
  std::atomic<uint32_t> never_changes = 0;
  WaitWhileEqual(never_changes, 0, 2 * SnapshotThread::kLongestWaitNs);
  dying_tid = 0;
}

void ResetFatalSignalsInChild() {
  dying_tid = 0;
  stopped_threads = 0;
}

}  // namespace flip::runtime
