// Turns one thread's measured times and samples into time by node.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/run/figures.h"
#include "format/reader.h"

namespace flip::analysis {

// Time measured at the node `from` that belongs to the node `to`.
struct Share {
  uint32_t from = 0;
  uint32_t to = 0;
  Amounts amounts;
};

// Shares each timing's self time out over its samples by weight. What the samples cannot account for was
// spent blocked, and stays at the timing's own node. No nanosecond is lost to rounding.
std::vector<Share> ShareOutTime(const format::Thread& thread);

// The thread's CPU time without FLIP's share.
uint64_t ProgramNs(const format::ThreadRecord& thread);

}  // namespace flip::analysis
