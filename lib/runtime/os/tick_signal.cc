#include "runtime/os/tick_signal.h"

#include <atomic>
#include <optional>

#include "runtime/os/signals.h"
#include "runtime/os/valgrind.h"

namespace flip::runtime {
namespace {

constinit std::atomic<TickHandler> tick_handler = nullptr;
constinit std::atomic<SignalHandler> libc_handler = nullptr;

std::optional<TickCause> CauseOf(const siginfo_t& info) {
  switch (info.si_code) {
    case SI_TIMER:
      return TickCause::kTimer;
    case POLL_IN:
      return TickCause::kEvent;
    case POLL_HUP:
      return TickCause::kLastEvent;
    case SI_QUEUE:
      return TickCause::kRaised;
    default:
      return std::nullopt;
  }
}

void OnSignal(int signal, siginfo_t* info, void* context) {
  if (const std::optional<TickCause> cause = CauseOf(*info)) {
    tick_handler.load()(*cause, *static_cast<ucontext_t*>(context));
  } else if (const SignalHandler handler = libc_handler) {
    handler(signal, info, context);
  }
}

}  // namespace

void HandleTicks(TickHandler handler) {
  if (IsUnderValgrind()) return;
  tick_handler = handler;
  ReclaimTickSignal();
}

void ReclaimTickSignal() {
  if (tick_handler == nullptr) return;
  const SignalAction current = GetSignalAction(kTickSignal);
  if (current.handler == OnSignal) return;
  if (current.IsFunction()) libc_handler = current.handler;
  SetSignalAction(kTickSignal, ExclusiveAction(OnSignal));
}

void RaiseTick() {
  if (tick_handler == nullptr) return;
  if (const SignalSet mask = ChangeSignalMask(SIG_BLOCK, 0); (mask & SetOf(kTickSignal)) != 0) {
    // Whoever blocks it on purpose blocks glibc's other signal too. A tick must then not be left pending: it
    // would survive exec, and kill the next program.
    if ((mask & SetOf(kTickSignal - 1)) != 0 || OnSignalStack()) return;
    // FLIP has blocked it for a handler on the signal stack, and that has jumped out without restoring the
    // mask.
    ChangeSignalMask(SIG_UNBLOCK, SetOf(kTickSignal));
  }
  ReclaimTickSignal();
  SendTick(ThreadId());
}

void DropPendingTicks() {
  const SignalSet ticks = SetOf(kTickSignal);
  const timespec no_wait{};
  siginfo_t info{};
  while (Syscall(SYS_rt_sigtimedwait, &ticks, &info, &no_wait, sizeof ticks) > 0) {
    if (!CauseOf(info)) return SendToThread(ThreadId(), info);
  }
}

void SendTick(int tid) {
  siginfo_t info{};
  info.si_signo = kTickSignal;
  info.si_code = SI_QUEUE;
  SendToThread(tid, info);
}

}  // namespace flip::runtime
