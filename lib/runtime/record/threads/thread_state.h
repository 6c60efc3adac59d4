// Everything that FLIP keeps per thread, and the list of threads. It uses neither the heap nor libc, and
// holds its one lock only with signals blocked, so a thread that FLIP did not see start can join at its first
// timed call.
#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "runtime/budget/budget.h"
#include "runtime/hooks/service.h"
#include "runtime/os/clock.h"
#include "runtime/os/tick_timer.h"
#include "runtime/record/call_mirror.h"
#include "runtime/record/label_recorder.h"
#include "runtime/record/recorder.h"
#include "runtime/record/sample_recorder.h"
#include "runtime/record/sampler.h"
#include "runtime/record/tallies.h"
#include "runtime/record/threads/observer_cost.h"
#include "runtime/record/threads/signal_stack.h"
#include "runtime/record/threads/thread_life.h"

namespace flip::runtime {

// FLIP's own time on a thread.
struct Spending {
  uint64_t calls_ns = 0;           // As of the controller's last checkpoint, and all that observers took.
  uint64_t counted_labels_ns = 0;  // Sampled.
  uint64_t stalled_ns = 0;         // Sampled right behind a count; see CountingCost.
  uint64_t growth_cycles = 0;
  uint64_t control_ns = 0;
  uint64_t sampling_ns = 0;
  uint64_t switching_ns = 0;  // What its event adds when the thread leaves a core, and comes back.
  uint64_t loading_ns = 0;    // Start-up and plug-ins.
};

// What the controller remembers about a thread.
struct ControlState {
  std::optional<Budget> budget;
  uint64_t paid_timed_calls = 0;
  uint64_t paid_counted_calls = 0;
  double paid_counting_ns = 0;
  uint64_t counting_paid_until_cpu_ns = 0;
  double calls_per_ns = 0;  // In all tiers, as of the latest review.
  uint64_t review_time_ns = 0;
  uint64_t calibration_cpu_ns = 0;
  uint64_t seen_demotions = 0;
  // The thread's CPU time up to the latest pause, and while paused.
  uint64_t cpu_before_pause_ns = 0;
  uint64_t cpu_while_paused_ns = 0;
};

// Unused without an observer; see observer.h.
struct Observed {
  CallMirror mirror;
  ObserverCost cost;
  uint64_t last_event_cycle = 0;  // When the observers were done with it.
  bool is_open = false;           // The thread has begun, and its end has not been seen.
  bool has_put_off = false;       // The latest tick's checkpoint.
};

// What pthread_create() was given, on its way to the new thread.
struct ThreadStart {
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
  size_t stack_bytes = 0;
  SignalSet signal_mask = 0;
};

// When its thread is gone, a new one with the same starter continues it, budget included. Memory thus follows
// the number of threads at a time, and a stream of short threads cannot outrun the controller. Never freed.
struct ThreadState {
  enum class Status : uint8_t {
    kStarting,
    kRunning,
    kAdopted,  // Running, as far as is known: FLIP will not hear of its end.
    kEnding,   // Its destructors may still make calls.
    kScratch,  // Takes the events of code that FLIP itself runs.
  };

  Recorder recorder;  // First: %gs points here.
  LabelRecorder labels{recorder};
  SampleRecorder samples{recorder, labels};
  ThreadState* next = nullptr;
  ThreadState* next_leaver = nullptr;
  std::atomic<Status> status = Status::kStarting;
  std::atomic<int> tid = 0;
  uint64_t threads = 0;
  uint64_t earlier_cpu_ns = 0;  // Plus the running thread's clock, this is the CPU time so far.
  uint64_t last_cpu_ns = 0;
  ThreadLife life;
  Spending spending;
  ControlState control;
  Observed observed;
  Sampler sampler;
  Tallies tallies;  // See ThreadFigures.
  TickTimer timer;
  SignalStack signal_stack;
  ThreadStart start;
  const Module* starter = nullptr;  // It holds the start routine. Null if that is not known.
  Unwinder* unwinder = nullptr;
  Unwinder* spare_unwinder = nullptr;  // For when the recorder is busy.

  std::byte* slots = nullptr;

  // A service's own data, which starts as all zeros.
  template <typename Slot>
  [[nodiscard]] Slot& slot(const Service& service) const {
    return *reinterpret_cast<Slot*>(slots + service.slot_offset);
  }

  // Indexed by FunctionId.
  [[nodiscard]] uint64_t* calls() {
    return reinterpret_cast<uint64_t*>(reinterpret_cast<char*>(this) + kCallsOffset);
  }
  [[nodiscard]] uint64_t* calls_at_review() { return calls() + FunctionCapacity(); }

  // Empty once the thread has ended.
  [[nodiscard]] std::optional<uint64_t> RunningCpuNs() const;

  static constexpr size_t kCallsOffset = 3072;
};
static_assert(sizeof(ThreadState) <= ThreadState::kCallsOffset);

extern constinit thread_local ThreadState* current_thread [[gnu::tls_model("initial-exec")]];

// Follow `next` from here. Scratch states are not in the list.
ThreadState* FirstThread();

// Null if there is no memory.
ThreadState* AcquireThreadState(const Module* starter = nullptr);
ThreadState* NewScratchState();
// For a state whose thread could not be created.
void ReturnThreadState(ThreadState& state);

// These act on the calling thread. Call them with signals blocked.
void BeginThread(ThreadState& state, AddressRange stack, ThreadState::Status status);
void EndThread(ThreadState& state);
// Leaves the parent's threads and their data behind.
void BeginThreadInChild();

// Until this call threads only count calls. From it on they are sampled, and their time counts.
void StartProfilingThreads(uint64_t tick_period_ns, uint64_t own_cpu_origin_ns);

// Gives every running thread a new timer, whose first tick comes early. From any thread.
void RestartTimers(uint64_t tick_period_ns);

// For the calling thread, with its recorder acquired or signals blocked. The first gives what the services'
// meters have gained to the innermost timed call; the second drops it, as FLIP's own.
inline void ReadMeters(ThreadState& state) {
  if (IsMetered()) TellListeners<&Service::read_meter>(state);
}
inline void SkipMeters(ThreadState& state) {
  if (IsMetered()) TellListeners<&Service::skip_meter>(state);
}

// Keeps FLIP's work out of the meters of the calling thread, whose state may be null. No tick or signal
// handler may record on that state meanwhile.
class UncountedScope {
 public:
  explicit UncountedScope(ThreadState* state);
  UncountedScope(const UncountedScope&) = delete;
  UncountedScope& operator=(const UncountedScope&) = delete;
  ~UncountedScope();

 private:
  ThreadState* state_;
};

// For FLIP's work in a call that the program makes: blocks signals, and charges the calling thread's account.
class ChargedScope {
 public:
  ~ChargedScope() {
    if (current_thread != nullptr) current_thread->spending.control_ns += OwnCpuNs() - begin_cpu_ns_;
  }

 private:
  BlockedSignals blocked_;
  UncountedScope uncounted_{current_thread};
  uint64_t begin_cpu_ns_ = OwnCpuNs();
};

// Sends the calling thread's events to `scratch` for a while. Signals must be blocked meanwhile.
class ScratchScope {
 public:
  explicit ScratchScope(ThreadState& scratch);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

 private:
  ThreadState* previous_;
  uintptr_t previous_base_;
  std::optional<UncountedScope> uncounted_;
};

// Makes the calling thread's sleds and ticks record nothing for a while. It is cheaper than a ScratchScope,
// and any number of threads can be in one. The program's signals must be blocked meanwhile.
class MutedScope {
 public:
  // Call once, before the first. Returns false if there is no memory.
  static bool Prepare();

  MutedScope();
  MutedScope(const MutedScope&) = delete;
  MutedScope& operator=(const MutedScope&) = delete;
  ~MutedScope() { Suspend(); }

  void Suspend() const;
  static void Resume();

 private:
  ThreadState* previous_;
  uintptr_t previous_base_;
};

}  // namespace flip::runtime
