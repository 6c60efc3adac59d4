// The life of a process's trace. Without --trace, nothing here does anything.
#pragma once

#include "base/settings.h"

namespace flip::runtime {

class Snapshot;
class TraceWriter;

// After StartClock(), and before the engine is made.
void PrepareTrace(const Settings& settings);

// Signals must be blocked. Call it again in the child of a fork, which gets a trace of its own.
void StartTrace(const Snapshot& snapshot);

// Around a change of the process's rights: see BareThread.
void EndTraceThread();
void RestartTraceThread();

// Null unless this process writes a trace.
TraceWriter* CurrentTrace();

}  // namespace flip::runtime
