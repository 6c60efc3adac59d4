// The frame that the kernel builds for a signal's handler. Usable from any context; arch/ has the code.
#pragma once

#include <ucontext.h>

#include "runtime/os/signals.h"

namespace flip::runtime {

bool CanMoveSignalFrames();

inline bool SignalStackHolds(const ucontext_t& context, uintptr_t address) {
  return address - reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp) < context.uc_stack.ss_size;
}

// Whether the kernel has built this frame on the signal stack, and whether it changed to that stack to do so.
inline bool IsOnSignalStack(const ucontext_t& context) {
  return SignalStackHolds(context, reinterpret_cast<uintptr_t>(&context));
}
inline bool HasEnteredSignalStack(const ucontext_t& context) {
  return IsOnSignalStack(context) && !SignalStackHolds(context, RegistersOf(context.uc_mcontext).sp);
}

using MovedHandler = void (*)(int, siginfo_t*, void*, SignalSet);

// For a frame on the signal stack: enters `handler` as if the kernel had built it below `top`, and passes
// `mask` on. It returns only if there is no memory there.
void MoveSignalFrame(uintptr_t top, MovedHandler handler, int signal, siginfo_t* info, ucontext_t* context,
                     SignalSet mask);

// The kernel refuses to replace the signal stack of code that runs on it. Signals must be blocked.
void ReplaceSignalStackInUse(const stack_t& stack);

}  // namespace flip::runtime
