// Saves the profile when a signal is about to end the process. All of it is safe in a signal handler.
#pragma once

#include <csignal>

#include "runtime/output/snapshot.h"

namespace flip::runtime {

// Stands in for the default action. The signal is sent again as it came, and arrives when this returns, so
// the exit status and the core file are those of the original.
void OnFatalSignal(int signal, siginfo_t* info, void* context);

// With the stack of the interrupted code.
void SaveProfile(const Occasion& occasion, const ucontext_t& interrupted);

// Without FLIP a fatal signal stops all threads at once. So while one thread saves the profile for the last
// time, the others wait here for the end.
void WaitIfDying(const ucontext_t* interrupted = nullptr);
void ResetFatalSignalsInChild();

}  // namespace flip::runtime
