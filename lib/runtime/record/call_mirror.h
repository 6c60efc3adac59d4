#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "runtime/record/recorder.h"
#include "runtime/record/recording.h"

namespace flip::runtime {

struct CallEvent {
  enum class Kind : uint8_t { kEnter, kExit };

  uint64_t cycle;       // Never less than that of the thread's previous event.
  FunctionId function;  // A function, a label, or kProbeFunction for the thread's part in an OpenMP team.
  NodeIndex node;
  Kind kind;
  // No new call: a region has outlived the call around it, or the other way round, and was closed for that.
  bool resumed;
};

// Follows a Recorder's frames, which may vanish in any number and from anywhere, as a strict stack. It has
// the Recorder's rules: its own thread uses it with the recorder acquired, at any sled or in a signal
// handler.
//
// A call that the recorder drops stays open until the calls inside it have ended. One that begins while
// recording is stopped makes no events.
class CallMirror {
 public:
  struct Call {
    Recorder::Frame frame;
    uint32_t depth;  // In the recorder. A dropped call has that of the next call inside it.
    bool dropped;
    bool resumed;
    bool recorded;
  };

  // Calls `emit(const CallEvent&)` for what has changed since the last time.
  template <typename Emit>
  void Follow(Recorder& recorder, uint64_t now, Emit emit) {
    const Recorder::Changes changes = recorder.TakeChanges();
    const std::span<const Recorder::Frame> frames = recorder.open_frames();
    const size_t kept = Match(frames, changes);
    last_cycle_ = std::max(last_cycle_, changes.team_end_cycle != 0 ? changes.team_end_cycle : now);
    while (size_ > kept) {
      const Call& call = calls_[--size_];
      if (call.recorded) emit(EventOf(call, CallEvent::Kind::kExit));
    }
    unchanged_ = std::min(unchanged_, size_);
    last_cycle_ = std::max(last_cycle_, now);
    for (uint32_t i = size_ > 0 ? calls_[size_ - 1].depth : 0; i < frames.size() && Reserve(); ++i) {
      Call& call = calls_[size_];
      call = {frames[i], i + 1, false, i < changes.first_new, IsRecording()};
      std::atomic_signal_fence(std::memory_order_seq_cst);
      ++size_;
      if (call.recorded) emit(EventOf(call, CallEvent::Kind::kEnter));
    }
  }

  // The open calls make no more events.
  void Silence();

  [[nodiscard]] std::span<const Call> calls() const { return {calls_, size_}; }
  // For one reader that cannot keep up with every event: how many calls have stayed since NoteSeen().
  [[nodiscard]] size_t unchanged() const { return unchanged_; }
  void NoteSeen() { unchanged_ = size_; }

 private:
  // The number of calls that stay open.
  size_t Match(std::span<const Recorder::Frame> frames, const Recorder::Changes& changes);
  bool Reserve() { return size_ < capacity_ || Grow(); }
  bool Grow();

  [[nodiscard]] CallEvent EventOf(const Call& call, CallEvent::Kind kind) const {
    return {last_cycle_, call.frame.timing->function, call.frame.timing->node, kind,
            kind == CallEvent::Kind::kEnter && call.resumed};
  }

  Call* calls_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t unchanged_ = 0;
  uint64_t last_cycle_ = 0;
};

}  // namespace flip::runtime
