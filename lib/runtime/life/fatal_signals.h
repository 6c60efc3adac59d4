// Saves the profile when a signal is about to end the process. The program still sees, and gets, the actions
// that it has set itself.
#pragma once

#include <ucontext.h>

namespace flip::runtime {

// Signals must be blocked.
void WatchFatalSignals();
void ResetFatalSignalsInChild();

// Without FLIP a fatal signal stops all threads at once. So while one thread saves the profile for the last
// time, the others wait here for the end. Safe in a signal handler.
void WaitIfDying(const ucontext_t* interrupted = nullptr);

}  // namespace flip::runtime
