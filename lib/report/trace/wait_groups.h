// Sums of waits, for the text and the page.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/trace/waits.h"
#include "report/rank_list.h"

namespace flip::report {

struct WaitGroup {
  analysis::Wait longest;  // The row with the most time.
  uint64_t ns = 0;
  uint64_t calls = 0;
  RankList ranks;  // Those that waited.
  // What they waited for most.
  uint32_t cause_rank = 0;
  analysis::PathId cause_path = 0;
  uint64_t cause_ns = 0;
};

enum class WaitsBy : uint8_t { kKind, kKindAndPath, kCauseRank };

// In order of falling time.
std::vector<WaitGroup> GroupWaits(const analysis::Waits& waits, WaitsBy by);

}  // namespace flip::report
