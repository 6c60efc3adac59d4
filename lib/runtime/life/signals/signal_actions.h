// Puts FLIP's handlers where a signal can end the process. The program still sees, and gets, the actions that
// it has set itself.
#pragma once

namespace flip::runtime {

// Signals must be blocked.
void AdaptSignalActions();

// For a runtime that asks the kernel for the signal stack, and takes the one that it finds for its own.
void ShareSignalStack();

void ResetSignalActionsInChild();

}  // namespace flip::runtime
