#pragma once

#include <optional>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// One thread's sums as another sees them, without what its Tallies leave out. It uses no lock, heap or libc.
class ThreadFigures {
 public:
  // The first three grow even while recording is stopped, since sleds and the fast path know nothing of that.
  enum Kind : uint8_t {
    kCalls,
    kTimedCalls,
    kSelfCycles,
    kSamples,
    kWeight,
    kCpuWeight,
    kSquares,
    kCosts,
    kKinds
  };

  // `now` is empty if the thread has ended.
  ThreadFigures(ThreadState& thread, std::optional<uint64_t> now) : thread_(thread) {
    if (now) open_ = thread.labels.open_time(*now);
  }

  template <typename Number>
  [[nodiscard]] Number Recorded(Kind kind, uint64_t index, Number whole) const {
    return thread_.tallies.Recorded(index * kKinds + kind, whole, kind <= kSelfCycles);
  }

  // With the time that no event has charged yet, and nothing left out.
  [[nodiscard]] int64_t WholeSelfCycles(uint32_t timing) const {
    const int64_t charged = thread_.recorder.timings()[timing].self_cycles;
    if (!open_) return charged;
    return (timing == open_->current ? open_->current_self_cycles : charged) +
           (timing == open_->idle ? open_->idle_cycles : 0);
  }

  // See Tallies::NoteSwitch().
  [[nodiscard]] bool NoteSwitch(bool starts) const {
    const auto note = [&](Kind kind, uint64_t index, auto whole) {
      return thread_.tallies.NoteSwitch(index * kKinds + kind, static_cast<int64_t>(whole), starts);
    };
    const uint64_t* calls = thread_.calls();
    for (size_t id = 0, functions = Functions().size(); id < functions; ++id) {
      // The first test keeps the pages of functions that never ran untouched.
      if (calls[id] != 0 && !note(kCalls, id, calls[id])) return false;
    }
    const Table<Timing>& timings = thread_.recorder.timings();
    for (uint32_t i = 0, count = timings.size(); i < count; ++i) {
      if (!note(kTimedCalls, i, timings[i].calls) || !note(kSelfCycles, i, WholeSelfCycles(i))) return false;
    }
    return true;
  }

 private:
  ThreadState& thread_;
  std::optional<LabelRecorder::OpenTime> open_;
};

}  // namespace flip::runtime
