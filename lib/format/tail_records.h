// What lets a reader tell where tail calls may have hidden a function. docs/format.md is the specification.
#pragma once

#include <cstdint>

#include "format/records.h"

namespace flip::format {

// A jump by which a function with sleds can end.
struct TailJumpRecord {
  static constexpr Tag kTag = Tag::kTailJump;
  FunctionKey function;
  FunctionKey target;  // kUnknownCode if it is computed.
  uint32_t followed;   // Timing sees it, and follows it into a timed target.
  uint32_t reserved;
};

// Of a thread, for the nodes that have one of these flags.
struct TailNodeRecord {
  static constexpr Tag kTag = Tag::kTailNode;
  uint32_t node;
  uint8_t may_lack_callers;  // Functions that ended in a tail call may be missing just above it.
  uint8_t has_unfollowed;    // A timed call there has ended in a jump that no timed call has continued.
  uint8_t is_assumed;  // The stack could not be unwound, so any untimed function may be missing above it.
  uint8_t reserved;
};

}  // namespace flip::format
