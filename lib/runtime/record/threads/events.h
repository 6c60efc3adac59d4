// Where every engine delivers calls, unless its fast path has dealt with them. Safe at any sled.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/os/clock.h"
#include "runtime/record/threads/observer.h"
#include "runtime/record/threads/thread_state.h"

// Those of the code that has called the function in which this stands.
#define FLIP_CALLER_REGISTERS()                                                               \
  (::flip::runtime::Registers{.pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0)), \
                              .sp = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()),       \
                              .fp = *static_cast<const uintptr_t*>(__builtin_frame_address(0))})

// For code that runs even while a label is counted. It lies together, so that samples tell what it costs.
#define FLIP_COUNTING_CODE [[gnu::section("flip_counting_code")]]

namespace flip::runtime {

// Whether an engine may leave the usual events to patch/x86_64/fast_path.S, which reads only the TSC.
bool FastPathIsUsable();

// Adopts a thread that was not started through pthread_create(). Null if there is no memory.
ThreadState* EventThread();

// For a thread that runs the program's code, as `registers` show, although its recorder is busy. Either that
// is a signal handler, or one has jumped out and left the recorder for the taking.
bool AcquireAbandonedRecorder(ThreadState& thread, const Registers& registers, bool at_sled);

// `entry` may be null; see Recorder::Enter().
void OnEnter(ThreadState& thread, FunctionId function, uintptr_t sp, const EntryRegisters* entry);
void OnExit(ThreadState& thread, uintptr_t sp, std::optional<uintptr_t> tail_target = std::nullopt);
// For an engine whose counted calls cost something.
void OnCountedCall(ThreadState& thread, uintptr_t sp);

// Releases the recorder after an event that began at `now`. One that `grew` has done slow work, to be paid
// for.
void FinishEvent(ThreadState& thread, uint64_t now, bool grew, const EventSite& site);

// Runs `step(now)`, which returns whether it grew, with the recorder acquired. Returns false if that is busy.
template <typename Step>
[[gnu::noinline]] bool OnLabelEvent(ThreadState& thread, uintptr_t sp, Step step) {
  if (!thread.recorder.TryAcquire(sp)) {
    thread.recorder.NoteLostEvent();
    return false;
  }
  ReadMeters(thread);
  const uint64_t now = Cycles();
  FinishEvent(thread, now, step(now), {EventSite::Kind::kLabel, sp});
  return true;
}

}  // namespace flip::runtime
