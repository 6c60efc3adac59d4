// Decides what the profile leaves out. Recording is on unless it is switched off or the program has stopped
// it. Usable from any context, with signals blocked.
#pragma once

#include <cstdint>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

void SetSwitchedOff(bool off);
void SetStopped(bool stopped);
bool IsStopped();

// Before the process is profiled, when there are no figures to keep.
void BeginSwitchedOff();
void ResetRecordingSwitchInChild();

// Grows with every switch and reset. An iteration that spans one is not timed.
uint32_t RecordingSwitches();
void NoteReset();

// Wall times since the process started.
uint64_t TimeSwitchedOffNs();
uint64_t TimeStoppedNs();  // While not switched off.

// A thread's CPU time, without that which it used while switched off.
uint64_t CpuWhileOnNs(const ThreadState& thread, uint64_t cpu_ns);

}  // namespace flip::runtime
