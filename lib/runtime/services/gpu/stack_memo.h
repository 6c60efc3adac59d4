#pragma once

#include <array>
#include <cstdint>

#include "runtime/record/recorder.h"
#include "runtime/record/trail.h"

namespace flip::runtime::gpu {

struct Site;

// Remembers which site a stack has led to, as KnownPaths does for timed calls. The stacks of launches are
// deeper, and more of them share a key. All zeros is its initial state.
class StackMemo {
 public:
  // `key` must cover the caller's pc, and all that the site depends on besides the stack.
  [[nodiscard]] Site* Find(uint64_t key, const Registers& caller) const {
    for (const Entry& entry : std::span(entries_).subspan(key % kSets, kWays)) {
      if (entry.site == nullptr) break;
      if (entry.key == key && RunChecks(entry.checks, caller.sp, caller.fp) != nullptr) return entry.site;
    }
    return nullptr;
  }

  // With the recorder acquired.
  void Remember(uint64_t key, const Recorder& recorder, const Registers& caller, Site& site);

 private:
  struct Entry {
    uint64_t key;
    Site* site;
    const PathCheck* checks;
  };

  static constexpr size_t kWays = 32;
  static constexpr size_t kSets = 4096;

  uint32_t used_checks_;
  uint32_t evictions_;
  std::array<Entry, kSets + kWays> entries_;
  std::array<PathCheck, size_t{1} << 18> checks_;
};

}  // namespace flip::runtime::gpu
