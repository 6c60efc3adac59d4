// What all hooks share.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "flip/flip.h"
#include "runtime/services/mpi/wrappers/interface.h"
// mpi.h with weak symbols. The library must not load an MPI, or start the program's before its time.
#include "mpi_symbols.h"

namespace flip::mpi {

// Orders the births of requests and the deaths of handles against the start of a call. MPI reuses a handle at
// once, so another thread can have it before the hook of the call that freed it has finished.
using Moment = uint64_t;

struct State {
  std::atomic<bool> running = false;     // Between MPI_Init and MPI_Finalize.
  std::atomic<bool> has_threads = true;  // Otherwise the program makes one MPI call at a time.
  std::atomic<Moment> now = 0;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
};
inline constinit State state;

// Null without a trace.
inline constinit Tracer* tracer = nullptr;

std::span<const Function> Functions();

// Sets `state.running` if MPI runs. MPI_Init may have come before the wrappers did, or have passed them by.
[[gnu::cold]] bool CatchUp();

inline bool Recording() { return flip_is_recording() != 0; }

// Never call MPI under it: MPI runs callbacks, which may enter a hook, under a lock of its own.
class Guard {
 public:
  Guard() {
    if (locked_) pthread_mutex_lock(&state.mutex);
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() {
    if (locked_) pthread_mutex_unlock(&state.mutex);
  }

 private:
  bool locked_ = state.has_threads.load(std::memory_order_relaxed);
};

inline Moment Now() { return state.now.load(std::memory_order_relaxed); }

// Under a Guard.
inline Moment NextMoment() {
  const Moment next = Now() + 1;
  state.now.store(next, std::memory_order_relaxed);
  return next;
}

// A call in progress. Its arguments are looked at only once MPI has accepted them, since a question about a
// bad handle would raise an error of its own, and perhaps a fatal one.
struct Call {
  explicit Call(int index) : function(index) {}

  [[nodiscard]] static bool Succeeded(int result) {
    return result == MPI_SUCCESS && (state.running.load(std::memory_order_acquire) || CatchUp());
  }

  int function;
  Moment start = Now();
};

}  // namespace flip::mpi
