// Sums of waits.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "analysis/trace/waits.h"

namespace flip::analysis {

struct WaitGroup {
  Wait longest;  // The row with the most time.
  uint64_t ns = 0;
  uint64_t calls = 0;
  std::set<uint32_t> ranks;  // Those that waited.
  // What they waited for most.
  uint32_t cause_rank = 0;
  PathId cause_path = 0;
  uint64_t cause_ns = 0;
};

enum class WaitsBy : uint8_t { kKind, kKindAndPath, kCauseRank };

// In order of falling time.
std::vector<WaitGroup> GroupWaits(const Waits& waits, WaitsBy by);

}  // namespace flip::analysis
