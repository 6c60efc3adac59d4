// Tells observers of timed calls, and makes the thread's budget pay for it. An observer is a service with an
// `on_call` or `after_event` hook. Safe at any sled.
#pragma once

#include <cstdint>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// Where the program stands at an event.
struct EventSite {
  enum class Kind : uint8_t { kEnter, kExit, kLabel };

  Kind kind;
  uintptr_t sp;
  FunctionId function = kNoFunction;      // Only at an enter.
  const EntryRegisters* entry = nullptr;  // Null at exits and labels, and on some processors.
};

// Scratch states and threads that have ended are not.
inline bool IsFollowed(const ThreadState& thread) {
  const ThreadState::Status status = thread.status.load(std::memory_order_relaxed);
  return status == ThreadState::Status::kRunning || status == ThreadState::Status::kAdopted;
}

// The rest is for the calling thread, with its recorder acquired or signals blocked.

// Reports what has happened to the recorder's frames. It charges nothing: a tick measures itself.
void FollowRecorder(ThreadState& thread, uint64_t now);
// The same for an event at `now`, and charges the time since `begin`.
void ObserveEvent(ThreadState& thread, uint64_t now, uint64_t begin);
void EndObservedThread(ThreadState& thread, uint64_t now);

// Charges an observer's other work, from the cycle `begin` until now, as part of the cost of timed calls, and
// leaves it out of the program's functions. Work that `recurs` counts towards the expected cost of a call.
void ChargeObserver(ThreadState& thread, uint64_t begin, bool recurs = true);

// Whether a timer's tick should leave planning to the next timed call. An `after_event` hook then hears at
// once of the calls that planning stops timing; after a tick it would not run.
bool PutOffCheckpoint(ThreadState& thread, bool is_timer);

}  // namespace flip::runtime
