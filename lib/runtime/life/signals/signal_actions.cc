#include "runtime/life/signals/signal_actions.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <optional>

#include "runtime/life/profiler.h"
#include "runtime/life/signals/fatal_signals.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/signal_frame.h"
#include "runtime/os/valgrind.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {
namespace {

constexpr SignalSet kCrashes = SetOf(SIGSEGV) | SetOf(SIGBUS) | SetOf(SIGILL) | SetOf(SIGFPE) |
                               SetOf(SIGABRT) | SetOf(SIGSYS) | SetOf(SIGTRAP);
constexpr SignalSet kFatalByDefault = ~(SetOf(SIGCHLD) | SetOf(SIGCONT) | SetOf(SIGURG) | SetOf(SIGWINCH) |
                                        SetOf(SIGTSTP) | SetOf(SIGTTIN) | SetOf(SIGTTOU));

struct Disposition {
  SignalAction programs;
  SignalAction installed;
};

constinit Mutex mutex;
constinit std::array<Disposition, NSIG> dispositions{};
constinit std::atomic<int> watched_pid = 0;
constinit std::atomic<bool> program_has_signal_stack = false;
constinit std::atomic<bool> shares_signal_stack = false;
constinit thread_local bool is_changing_action [[gnu::tls_model("initial-exec")]] = false;

void OnHandledSignal(int signal, siginfo_t* info, void* context);

SignalAction Adapted(int signal, SignalAction action) {
  // The first process of a container ignores what would end any other.
  const SignalSet watched = watched_pid == 1 ? kCrashes & ~SetOf(SIGABRT) : kFatalByDefault;
  if (action.IsDefault() && (watched & SetOf(signal)) != 0) return ExclusiveAction(OnFatalSignal);
  if (!action.IsFunction()) return action;

  // The handler is not meant for FLIP's signal stack, and the program's own is not sized for a tick on top.
  if (!program_has_signal_stack) action.flags &= ~uint64_t{SA_ONSTACK};
  if ((action.flags & SA_ONSTACK) != 0) action.mask |= SetOf(kTickSignal);
  // If the stack has overflowed, the kernel would otherwise end the process unannounced.
  if (signal == SIGSEGV && CanMoveSignalFrames()) {
    action.flags |= SA_ONSTACK;
    action.mask = kAllSignals;  // No other handler may follow it there.
  }

  const bool resets = (action.flags & SA_RESETHAND) != 0 && (watched & SetOf(signal)) != 0;
  if (signal == SIGTERM || signal == SIGABRT || resets || (action.flags & SA_ONSTACK) != 0) {
    action.handler = OnHandledSignal;
    action.flags |= SA_SIGINFO;
  }
  return action;
}

void Adapt(int signal) {
  Disposition& disposition = dispositions[signal];
  const SignalAction programs = GetSignalAction(signal);
  disposition = {programs, Adapted(signal, programs)};
  disposition.installed.mask &= ~(SetOf(SIGKILL) | SetOf(SIGSTOP));  // As the kernel does.
  if (disposition.installed != programs) SetSignalAction(signal, disposition.installed);
}

void Restore(int signal) {
  const Disposition& disposition = dispositions[signal];
  if (disposition.installed == disposition.programs) return;
  SignalAction current = GetSignalAction(signal);
  SignalAction programs = disposition.programs;
  if (current.IsDefault()) {  // The kernel has reset it, for SA_RESETHAND.
    current.handler = disposition.installed.handler;
    programs.handler = nullptr;
  }
  if (current.handler == disposition.installed.handler) SetSignalAction(signal, programs);
}

bool IsProgramsSignal(int signal) {
  // Valgrind keeps the last for itself.
  return signal > 0 && signal < NSIG - (IsUnderValgrind() ? 1 : 0) && signal != SIGKILL &&
         signal != SIGSTOP && signal != kTickSignal && signal != kTickSignal - 1;
}

// The program's handler must not get the SIGIO of a SampleEvent.
void MakeWayForHandler(int signal, sighandler_t handler) {
  if (signal == SIGIO && handler != SIG_DFL && handler != SIG_IGN && watched_pid != 0)
    Profiler::Get()->snapshots().EndSampleEvents();
}

// Runs libc's `call` against the action that the program believes in.
template <typename Call>
auto WithProgramsAction(int signal, Call call) {
  if (watched_pid == 0 || !IsProgramsSignal(signal)) return call();
  const BlockedSignals blocked;
  // The child of a vfork has its own actions, but shares our notes.
  if (ProcessId() != watched_pid) {
    Restore(signal);
    return call();
  }
  // ThreadSanitizer's signal() calls sigaction(), which is FLIP's again.
  if (is_changing_action) return call();
  const std::lock_guard lock(mutex);
  Restore(signal);
  is_changing_action = true;
  const auto result = call();
  is_changing_action = false;
  Adapt(signal);
  return result;
}

struct HandlerCall {
  SignalHandler handler;  // Null if another thread has changed the action since the signal arrived.
  bool has_yielded;
};

// After a handler of the program's, the process may die with no further word to FLIP.
[[gnu::noinline]] HandlerCall BeforeHandler(int signal, const ucontext_t& interrupted, SignalSet mask) {
  const SignalAction programs = dispositions[signal].programs;
  const bool has_yielded = current_thread != nullptr && (programs.flags & SA_ONSTACK) != 0 &&
                           current_thread->signal_stack.YieldToHandler();
  ChangeSignalMask(SIG_SETMASK, mask);
  // The kernel has just put back the default action, which needs its stand-in.
  if ((programs.flags & SA_RESETHAND) != 0) WithProgramsAction(signal, [] { return 0; });
  // At a job's time limit SIGKILL follows.
  if (signal == SIGTERM) SaveProfile({}, interrupted);
  return {programs.IsFunction() ? programs.handler : nullptr, has_yielded};
}

[[gnu::noinline]] void RunHandlerAndFollowUp(int signal, siginfo_t* info, void* context, HandlerCall call) {
  ThreadState* thread = current_thread;
  if (call.handler != nullptr) call.handler(signal, info, context);
  // abort() resets the action behind FLIP's back.
  if (signal == SIGABRT)
    SaveProfile({.ending = format::Ending::kSignal, .signal = signal}, *static_cast<ucontext_t*>(context));
  if (call.has_yielded) thread->signal_stack.StandInAfterHandler();
}

// It leaves by a jump, so that a backtrace from the handler has no frame of FLIP's where none is needed.
void AroundHandler(int signal, siginfo_t* info, void* context, SignalSet mask) {
  const HandlerCall call = BeforeHandler(signal, *static_cast<ucontext_t*>(context), mask);
  if (call.handler != nullptr && !call.has_yielded && signal != SIGABRT)
    return call.handler(signal, info, context);
  return RunHandlerAndFollowUp(signal, info, context, call);
}

// Empty if the handler can run where it is.
std::optional<uintptr_t> TopOfHandlersStack(int signal, const ucontext_t& interrupted) {
  if (!CanMoveSignalFrames() || !IsOnSignalStack(interrupted)) return std::nullopt;
  std::optional<uintptr_t> top = TopBelow(interrupted);
  const bool wants_signal_stack = (dispositions[signal].programs.flags & SA_ONSTACK) != 0;
  if (wants_signal_stack)
    top = current_thread != nullptr ? current_thread->signal_stack.TopFor(interrupted) : std::nullopt;
  const bool may_stay = !HasEnteredSignalStack(interrupted) || (wants_signal_stack && shares_signal_stack);
  return may_stay && top == TopBelow(interrupted) ? std::nullopt : top;
}

// Returns the handler's mask. In general only the kernel knows it, since sigsuspend() and its like report
// another in the context.
SignalSet BlockUntilHandlerRuns(int signal, const ucontext_t& interrupted) {
  if (signal != SIGSEGV || !CanMoveSignalFrames()) return ChangeSignalMask(SIG_BLOCK, kAllSignals);
  const SignalAction programs = dispositions[signal].programs;
  SignalSet mask = 0;
  std::memcpy(&mask, &interrupted.uc_sigmask, sizeof mask);
  if ((programs.flags & SA_NODEFER) == 0) mask |= SetOf(signal);
  if ((programs.flags & SA_ONSTACK) != 0 && program_has_signal_stack) mask |= SetOf(kTickSignal);
  return mask | programs.mask;
}

// Takes the handler to the stack that it would have without FLIP. A signal that comes before the others are
// blocked finds the program's signal stack unused, and is done with it before this one goes on.
void OnHandledSignal(int signal, siginfo_t* info, void* context) {
  auto* interrupted = static_cast<ucontext_t*>(context);
  const SignalSet mask = BlockUntilHandlerRuns(signal, *interrupted);
  const std::optional<uintptr_t> top = TopOfHandlersStack(signal, *interrupted);
  if (!top) return AroundHandler(signal, info, context, mask);
  MoveSignalFrame(*top, AroundHandler, signal, info, interrupted, mask);
  // There is no room for the handler, and this is what the kernel does then.
  info->si_signo = SIGSEGV;
  info->si_code = SI_KERNEL;
  OnFatalSignal(SIGSEGV, info, context);
}

void NoteProgramsSignalStack() {
  if (program_has_signal_stack.exchange(true)) return;
  for (int signal = 1; signal < NSIG; ++signal) WithProgramsAction(signal, [] { return 0; });
}

}  // namespace

void AdaptSignalActions() {
  const std::lock_guard lock(mutex);
  watched_pid = ProcessId();
  // A sanitizer sets its stack before FLIP can see the call.
  if (HasSignalStack()) program_has_signal_stack = true;
  for (int signal = 1; signal < NSIG; ++signal) {
    if (IsProgramsSignal(signal)) Adapt(signal);
  }
  if (dispositions[SIGIO].programs.IsFunction()) Profiler::Get()->snapshots().EndSampleEvents();
}

void ShareSignalStack() {
  shares_signal_stack = true;
  NoteProgramsSignalStack();
}

void ResetSignalActionsInChild() {
  mutex.ResetInChild();
  if (watched_pid != 0) watched_pid = ProcessId();
}

FLIP_EXPORT int sigaction(int signal, const struct sigaction* action, struct sigaction* previous) noexcept {
  if (action != nullptr) MakeWayForHandler(signal, action->sa_handler);
  return WithProgramsAction(signal, [&] { return Real().sigaction(signal, action, previous); });
}

FLIP_EXPORT sighandler_t signal(int signal, sighandler_t handler) noexcept {
  MakeWayForHandler(signal, handler);
  return WithProgramsAction(signal, [&] { return Real().signal(signal, handler); });
}

// What signal() becomes in a strictly standard C program.
FLIP_EXPORT sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  MakeWayForHandler(signal, handler);
  return WithProgramsAction(signal, [&] { return Real().sysv_signal(signal, handler); });
}

FLIP_EXPORT sighandler_t sysv_signal(int signal, sighandler_t handler) noexcept {
  return __sysv_signal(signal, handler);
}

FLIP_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}

FLIP_EXPORT sighandler_t ssignal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}

// libc's own would bypass the interposer of sigaction().
FLIP_EXPORT sighandler_t sigset(int signal, sighandler_t handler) noexcept {
  const bool holds = handler == SIG_HOLD;
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = handler;
  if (sigaction(signal, holds ? nullptr : &action, &previous) != 0) return SIG_ERR;
  const SignalSet set = SetOf(signal);
  SignalSet mask = 0;
  SyscallEvenAside(SYS_rt_sigprocmask, holds ? SIG_BLOCK : SIG_UNBLOCK, &set, &mask, sizeof set);
  return (mask & set) != 0 ? SIG_HOLD : previous.sa_handler;
}

FLIP_EXPORT int sigaltstack(const stack_t* stack, stack_t* previous) noexcept {
  if (stack != nullptr) NoteProgramsSignalStack();
  const long result = current_thread != nullptr ? current_thread->signal_stack.Exchange(stack, previous)
                                                : SyscallEvenAside(SYS_sigaltstack, stack, previous);
  return static_cast<int>(AsLibcResult(result));
}

}  // namespace flip::runtime
