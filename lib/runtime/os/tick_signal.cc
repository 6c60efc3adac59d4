#include "runtime/os/tick_signal.h"

#include <atomic>

#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

constinit std::atomic<TickHandler> tick_handler = nullptr;
constinit std::atomic<SignalHandler> libc_handler = nullptr;

void OnSignal(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SI_TIMER || info->si_code == SI_QUEUE) {
    tick_handler.load()(info->si_code == SI_TIMER ? TickCause::kTimer : TickCause::kRaised,
                        *static_cast<ucontext_t*>(context));
  } else if (const SignalHandler handler = libc_handler) {
    handler(signal, info, context);
  }
}

}  // namespace

void HandleTicks(TickHandler handler) {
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
  // A tick left pending would survive exec and kill the next program.
  if (tick_handler == nullptr || (ChangeSignalMask(SIG_BLOCK, 0) & SetOf(kTickSignal)) != 0) return;
  ReclaimTickSignal();
  siginfo_t info{};
  info.si_signo = kTickSignal;
  info.si_code = SI_QUEUE;
  SendToThisThread(info);
}

}  // namespace flip::runtime
