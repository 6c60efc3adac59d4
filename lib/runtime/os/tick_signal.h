// Shares kTickSignal with glibc. FLIP samples and plans in its handler, where the kernel has saved every
// register and moved to the signal stack. Usable from any context.
#pragma once

#include <ucontext.h>

namespace flip::runtime {

enum class TickCause {
  kTimer,
  kEvent,
  kLastEvent,  // The last that its SampleEvent will send.
  kRaised,
};
using TickHandler = void (*)(TickCause cause, const ucontext_t& interrupted);

// Under Valgrind there are none.
void HandleTicks(TickHandler handler);

// glibc installs its own handler when it creates its first thread. That one ignores ticks.
void ReclaimTickSignal();

// Runs the handler now, unless this thread has the signal blocked.
void RaiseTick();

// For a thread that has the signal blocked.
void DropPendingTicks();

// Interrupts whatever that thread does, a system call too.
void SendTick(int tid);

}  // namespace flip::runtime
