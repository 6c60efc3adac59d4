// The records that say at which instructions a thread's samples found it. docs/format.md is the
// specification.
#pragma once

#include <cstdint>

#include "format/records.h"

namespace flip::format {

// Like a FunctionKey, but the address may be that of any byte of an instruction.
using CodeKey = FunctionKey;

inline constexpr uint32_t kNoCallSite = 0;

// A call that was under way, with those that led to it. Numbered from 1 in file order, callers first.
struct CallSiteRecord {
  static constexpr Tag kTag = Tag::kCallSite;
  CodeKey code;  // The last byte of the call.
  uint32_t caller;
  uint32_t reserved;
};

// The samples at one instruction that had the same callers.
struct AddressRecord {
  static constexpr Tag kTag = Tag::kAddress;
  CodeKey code;  // kUnknownCode if there is none, as in a wait.
  uint32_t node;
  uint32_t caller;
  uint64_t weight_ns;
  uint32_t samples;
  uint8_t blocked;
  uint8_t callers_dropped;  // There was no room for them. `node` is then that of the first such sample.
  uint16_t reserved;
};

}  // namespace flip::format
