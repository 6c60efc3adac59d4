// Decides what the profile leaves out. Recording is on unless it is paused or the program has stopped
// it. Usable from any context, with signals blocked.
#pragma once

#include <cstdint>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

void SetPaused(bool paused);
void SetStopped(bool stopped);
bool IsStopped();

// Before the process is profiled, when there are no figures to keep.
void BeginPaused();
void ResetRecordingSwitchInChild();

// Grows with every switch and reset. An iteration that spans one is not timed.
uint32_t RecordingSwitches();

// A snapshot between these resets every sum that it reads. Switches wait meanwhile.
void BeginReset();
void EndReset();

// Wall times since the process started.
uint64_t TimePausedNs();
uint64_t TimeStoppedNs();  // While not paused.

// A thread's CPU time, without that which it used while paused.
uint64_t UnpausedCpuNs(const ThreadState& thread, uint64_t cpu_ns);

}  // namespace flip::runtime
