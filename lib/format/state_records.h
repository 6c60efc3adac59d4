// The records that tell what a thread did while it had no core. docs/format.md is the specification.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/records.h"

namespace flip::format {

// What a thread is blocked on.
enum class Cause : uint32_t {
  kOther,
  kFile,  // Also a pipe, a terminal, or a page that is being read in.
  kLock,  // Also a condition, a barrier, or another thread's end.
  kNetwork,
  kSleep,
  kChild,
  kSuspended,  // The whole process was stopped.
};
inline constexpr size_t kCauses = 7;

// Belongs to a thread, if FLIP could watch it: its time in each state, while recording was on.
struct StatesRecord {
  static constexpr Tag kTag = Tag::kStates;
  uint64_t running_ns;  // With FLIP's share.
  uint64_t ready_ns;
  uint64_t blocked_ns;
  uint64_t suspended_ns;
  uint64_t look_ns;  // The usual time between two looks, while the thread was on the move.
};

// Belongs to a thread: where looks found it blocked while `timing` was its innermost timed call.
struct BlockedRecord {
  static constexpr Tag kTag = Tag::kBlocked;
  uint32_t timing;
  uint32_t node;
  Cause cause;
  uint32_t reserved;
  uint64_t weight_ns;    // The time that the looks stand for.
  uint64_t ready_ns;     // The waits for a core after waking there.
  uint64_t squares_us2;  // The sum, over each stay there, of the square of its part that no look vouches for.
};

}  // namespace flip::format
