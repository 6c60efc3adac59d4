// Saves the profile when a signal is about to end the process. The program still sees, and gets, the actions
// that it has set itself.
#pragma once

namespace flip::runtime {

// Signals must be blocked.
void WatchFatalSignals();
void ResetFatalSignalsInChild();

}  // namespace flip::runtime
