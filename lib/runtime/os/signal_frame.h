// The frame that the kernel builds for a signal's handler. Usable from any context.
#pragma once

#include <ucontext.h>

#include "runtime/os/signals.h"

namespace flip::runtime {

bool CanMoveSignalFrames();

// Whether the kernel has changed to the signal stack for this signal.
bool HasEnteredSignalStack(const ucontext_t& context);

// For such a signal: enters `handler` as if the kernel had built the frame below `top`. It returns only if
// there is no memory there.
void MoveSignalFrame(uintptr_t top, SignalHandler handler, int signal, siginfo_t* info, ucontext_t* context);

// The kernel refuses to replace the signal stack of code that runs on it. Signals must be blocked.
void ReplaceSignalStackInUse(const stack_t& stack);

}  // namespace flip::runtime
