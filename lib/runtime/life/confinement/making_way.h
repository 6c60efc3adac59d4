// The two ways in which FLIP gives way to a program that changes its own process. Both are safe in a signal
// handler, keep errno, and do nothing in the child of a vfork.
#pragma once

#include <string_view>

#include "runtime/os/system.h"

namespace flip::runtime {

// Call it before main, and in the child of a fork.
void PrepareToMakeWay();
// False before that, in the child of a vfork, and once FLIP has stepped aside.
bool InWatchedProcess();
// A fork holds it, so that FLIP has not half stepped aside in the child. It comes before the patcher's.
// Ending FLIP's threads does without: a signal handler may call setuid() while a fork waits for its thread.
Mutex& MakingWayMutex();

// Ends FLIP's threads, with their files kept open. The new ones have the rights that the calling thread then
// has. Pairs may overlap. Meanwhile whoever asks for a snapshot writes it.
void EndOwnThreads();
void RestartOwnThreads();

// Saves the profile and undoes all that the program could trip over. From then on FLIP has no thread, no
// signal handler and no live sled, makes no system call and reads no clock. `deed` says what the program
// does.
void StepAside(std::string_view deed);
// If that has failed after all.
void StepBackIn();
// In the child of a fork meanwhile.
void StayAsideInChild();

}  // namespace flip::runtime
