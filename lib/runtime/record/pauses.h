// Leaves out of a thread's figures what they gained while recording was stopped.
//
// Sleds and the fast path know nothing of it, and the thread itself takes no part: whoever switches notes
// where every figure stands. So a switch patches no code and wakes no thread.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/record/recorder.h"

namespace flip::runtime {

// One thread's figures, as another sees them. It uses no lock, heap or libc.
class RecordedFigures {
 public:
  // `now` is empty if the thread has ended.
  RecordedFigures(const Recorder& recorder, const uint64_t* calls, std::optional<uint64_t> now);

  [[nodiscard]] uint64_t Calls(FunctionId function) const;
  [[nodiscard]] uint64_t TimedCalls(uint32_t timing) const;
  [[nodiscard]] int64_t SelfTicks(uint32_t timing) const;

  // Call it after `recording` is cleared and before it is set, from one thread at a time. Returns false if
  // there is no memory.
  [[nodiscard]] bool NoteSwitch(bool starts) const;

 private:
  [[nodiscard]] int64_t AllSelfTicks(uint32_t timing) const;

  const Recorder& recorder_;
  const uint64_t* calls_;
  std::optional<Recorder::OpenTime> open_;
};

}  // namespace flip::runtime
