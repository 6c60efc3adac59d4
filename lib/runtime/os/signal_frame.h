// The frame that the kernel builds for a signal's handler. Usable from any context.
#pragma once

#include <ucontext.h>

#include "runtime/os/signals.h"

namespace flip::runtime {

bool CanMoveSignalFrames();

// Whether the kernel has built this frame on the signal stack, and whether it changed to that stack to do so.
bool IsOnSignalStack(const ucontext_t& context);
bool HasEnteredSignalStack(const ucontext_t& context);

using MovedHandler = void (*)(int, siginfo_t*, void*, SignalSet);

// For a frame on the signal stack: enters `handler` as if the kernel had built it below `top`, and passes
// `mask` on. It returns only if there is no memory there.
void MoveSignalFrame(uintptr_t top, MovedHandler handler, int signal, siginfo_t* info, ucontext_t* context,
                     SignalSet mask);

// The kernel refuses to replace the signal stack of code that runs on it. Signals must be blocked.
void ReplaceSignalStackInUse(const stack_t& stack);

}  // namespace flip::runtime
