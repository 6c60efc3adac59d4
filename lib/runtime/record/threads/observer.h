// Tells a trace and a tool of timed calls, and makes the thread's budget pay for it. Safe at any sled.
#pragma once

#include <cstdint>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// Hears of every thread's balanced events as they happen. It is called on that thread with the recorder
// acquired or signals blocked, at sleds and in the tick handler: so no libc, lock, heap or vector register.
class CallObserver {
 public:
  // Its time is measured, charged to the budget and left out of the program's functions.
  virtual void OnCall(ThreadState& thread, const CallEvent& event) = 0;
  // After the exits of all its calls. No event follows until another thread continues the state. For an
  // adopted thread it is called only then, on that other thread. Threads that run until the process ends get
  // none.
  virtual void OnThreadEnd(ThreadState& thread) = 0;

 protected:
  ~CallObserver() = default;
};

// Where the program stands at an event.
struct EventSite {
  enum class Kind : uint8_t { kEnter, kExit, kLabel };

  Kind kind;
  uintptr_t sp;
  FunctionId function = kNoFunction;      // Only at an enter.
  const EntryRegisters* entry = nullptr;  // Null at exits and labels, and on some processors.
};

// Runs after an event and the tick that it may have raised, with the recorder released. It reads the mirror.
using AfterEvent = void (*)(ThreadState& thread, const EventSite& site);

struct Observers {
  bool any = false;
  CallObserver* calls = nullptr;
  AfterEvent after_event = nullptr;
};
extern constinit Observers observers;

// Call these after StartClock() and before the engine is made, which then bypasses its fast path.
void ObserveCalls(CallObserver& observer);
void ObserveAfterEvents(AfterEvent after_event);

inline bool IsObserved() { return observers.any; }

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

// Charges an observer's other work, from the tick `begin` until now, as part of the cost of timed calls, and
// leaves it out of the program's functions. Work that `recurs` counts towards the expected cost of a call.
void ChargeObserver(ThreadState& thread, uint64_t begin, bool recurs = true);

// Whether a timer's tick should leave planning to the next timed call. A tool can be told at once of the
// calls that are dropped there, but not of those dropped in between.
bool PutOffCheckpoint(ThreadState& thread, bool is_timer);

}  // namespace flip::runtime
