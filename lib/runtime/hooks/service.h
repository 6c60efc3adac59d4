// What a service is, and the loops by which the rest of the runtime calls those of services.cc.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/settings.h"
#include "format/record_sink.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

class Engine;
class Profiler;
struct CallEvent;
struct EventSite;
struct ThreadState;

// CPU time of a service's helper programs. It counts as FLIP's in the process that started them.
struct HelperTime {
  uint64_t startup_ns = 0;
  uint64_t running_ns = 0;
};

enum class Turn { kIdle, kBlocked, kWorked };

// An optional part of the runtime. services/NAME/NAME.cc defines it as NAME_service, with the hooks it needs.
//
// A hook that runs "at sleds" may use no libc, lock, heap or vector register, and its file is listed under
// AT_SLEDS. One that runs "on the snapshot thread" may use no libc, lock, heap or thread-local storage.
struct Service {
  size_t slot_bytes = 0;  // Of its own data in each thread's state: see ThreadState::slot().

  // Modules have arrived, and have not run yet. Under the loader's lock; those of start-up come before
  // `prepare`. The first may change their sleds, and throws Error. The second returns whether it loaded any.
  void (*check_modules)(std::span<Module* const> modules, bool are_plugins) = nullptr;
  bool (*load_libraries)(bool process_has_sleds) = nullptr;
  void (*after_patching)() = nullptr;
  bool (*owns_module)(const Module& module) = nullptr;  // No filter applies to it.
  bool (*adds_sleds)() = nullptr;                       // Then a program without any is to be profiled too.

  // Start-up, with signals blocked: before the profiler exists, before its sleds are live, and after. They
  // throw Error.
  void (*prepare)(const Settings& settings, bool before_main) = nullptr;
  void (*start)(Profiler& profiler) = nullptr;
  void (*started)(Profiler& profiler) = nullptr;

  // On a thread that begins or ends after start-up, at sleds. A state may serve many threads in turn.
  void (*begin_thread)(ThreadState& thread) = nullptr;
  void (*end_thread)(ThreadState& thread) = nullptr;
  bool (*runs_own_code)() = nullptr;  // Threads that the calling one creates meanwhile are not the program's.

  // Timed calls, at sleds, and only after ListenToCalls(). The thread's account pays for these.
  // A meter measures without pause. What it has gained goes to the innermost timed call, or is FLIP's own.
  void (*read_meter)(ThreadState& thread) = nullptr;
  void (*skip_meter)(ThreadState& thread) = nullptr;
  // The thread's open labels are about to change, perhaps without an event. The recorder is not acquired.
  void (*settle_meter)(ThreadState& thread, uintptr_t sp) = nullptr;
  // For calibration, and not at sleds: returns the ns of a call with the meter, or 0. It runs in a
  // ScratchScope, and `caller` is the state that was current before.
  double (*time_probe)(Engine& engine, ThreadState* caller) = nullptr;
  // Each enter and exit, strictly nested, with the recorder acquired or signals blocked.
  void (*on_call)(ThreadState& thread, const CallEvent& event) = nullptr;
  // After an event and any tick that it raised, with the recorder released. It pays by ChargeObserver().
  void (*after_event)(ThreadState& thread, const EventSite& site) = nullptr;

  // In the tick's handler, with the recorder acquired. The thread's account pays for these. The first
  // follows a sample that has found the thread at that node of its tree.
  void (*sample)(ThreadState& thread, uint32_t node, uint64_t weight_ns) = nullptr;
  void (*tick)(ThreadState& thread) = nullptr;

  // Recording is paused or stopped, or goes on; a reset begins. Perhaps on the snapshot thread.
  void (*switch_recording)(bool records) = nullptr;
  void (*reset)() = nullptr;

  // A fork. The child drops each of its parent's threads, begins its own, and gets a snapshot thread last.
  void (*before_fork)() = nullptr;
  void (*drop_thread)(ThreadState& thread) = nullptr;
  void (*in_child)(Profiler& profiler) = nullptr;

  // A snapshot, in this order, on the snapshot thread. Tallies tell what a sum has gained since a reset.
  void (*flush)() = nullptr;  // A file of the service's own.
  void (*add_helper_time)(HelperTime& time) = nullptr;
  void (*add_definitions)(format::RecordSink& sink) = nullptr;
  void (*add_thread_records)(ThreadState& thread, uint32_t timings, uint32_t nodes,
                             format::RecordSink& sink) = nullptr;
  void (*add_records)(format::RecordSink& sink) = nullptr;  // Tables go here: see format/table.h.

  // Between snapshots, on that thread. The first may give a futex for it to sleep on, which other processes
  // can ring. The second does one piece of work at most, and never waits.
  std::atomic<uint32_t>* (*open_doorbell)() = nullptr;
  Turn (*take_turn)() = nullptr;

  // Making way: around a change of the process's rights, FLIP has no threads. See BareThread.
  void (*end_own_threads)() = nullptr;
  void (*restart_own_threads)() = nullptr;

  // The process exits, or FLIP steps aside, and the last snapshot follows. From any context, perhaps twice.
  void (*end)() = nullptr;

  // The functions below set these.
  size_t slot_offset = 0;
  bool listens = false;
};

struct Services {
  std::span<Service* const> all;
  size_t slot_bytes = 0;
  std::atomic<bool> have_meter = false;
  std::atomic<bool> have_observer = false;
  std::atomic<bool> have_after_event = false;
};

inline constinit Services services;

// Call it once, before any thread has a state.
inline void UseServices(std::span<Service* const> table) {
  constexpr size_t kAlignment = alignof(std::max_align_t);
  services.all = table;
  for (Service* service : table) {
    service->slot_offset = services.slot_bytes;
    services.slot_bytes += (service->slot_bytes + kAlignment - 1) / kAlignment * kAlignment;
  }
}

// For `prepare`. Every timed call then bypasses the fast path, so that the service can hear of it.
inline void ListenToCalls(Service& service) {
  service.listens = true;
  if (service.read_meter != nullptr) services.have_meter = true;
  if (service.after_event != nullptr) services.have_after_event = true;
  if (service.on_call != nullptr || service.after_event != nullptr) services.have_observer = true;
}

inline bool IsMetered() { return services.have_meter; }
inline bool IsObserved() { return services.have_observer; }

// These call the hook of each service that has it, in the order of the table.
template <auto kHook, typename... Arguments>
void TellServices(Arguments&&... arguments) {
  for (const Service* service : services.all) {
    if (service->*kHook != nullptr) (service->*kHook)(arguments...);
  }
}

template <auto kHook, typename... Arguments>
void TellListeners(Arguments&&... arguments) {
  for (const Service* service : services.all) {
    if (service->listens && service->*kHook != nullptr) (service->*kHook)(arguments...);
  }
}

// Returns the greatest answer, which for a bool is whether any said yes.
template <auto kHook, typename... Arguments>
auto AskServices(Arguments&&... arguments) {
  decltype((Service().*kHook)(arguments...)) answer{};
  for (const Service* service : services.all) {
    if (service->*kHook != nullptr) answer = std::max(answer, (service->*kHook)(arguments...));
  }
  return answer;
}

}  // namespace flip::runtime
