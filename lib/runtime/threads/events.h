// Where every engine delivers calls, unless its fast path has dealt with them. Safe at any sled.
#pragma once

#include <cstdint>

#include "runtime/threads/thread_state.h"

namespace flip::runtime {

// Whether an engine may leave the usual events to patch/fast_path_x86_64.S, which reads only the TSC.
bool FastPathIsUsable();

// Adopts a thread that was not started through pthread_create(). Null if there is no memory.
ThreadState* EventThread();

// For a thread that runs the program's code, as `registers` show, although its recorder is busy. Either that
// is a signal handler, or one has jumped out and left the recorder for the taking.
bool AcquireAbandonedRecorder(ThreadState& thread, const Registers& registers, bool at_sled);

// `entry` may be null; see Recorder::Enter().
void OnEnter(ThreadState& thread, FunctionId function, uintptr_t sp, const EntryRegisters* entry);
void OnExit(ThreadState& thread, uintptr_t sp);
// For an engine whose counted calls cost something.
void OnCountedCall(ThreadState& thread, uintptr_t sp);

}  // namespace flip::runtime
