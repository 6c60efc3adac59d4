// Turns one thread's measured times, samples and looks into time by node. docs/format.md has the rules.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/run/figures.h"
#include "format/reader.h"

namespace flip::analysis {

// Time measured at the node `from` that belongs to the node `to`.
struct Share {
  enum class Kind : uint8_t {
    kAwake,      // Running, or waiting to go on with that. Samples place it.
    kAsleep,     // Blocked, or waiting for a core after that. Looks place it.
    kSuspended,  // It belongs to no function.
  };
  static constexpr uint32_t kNoRecord = UINT32_MAX;

  uint32_t from = 0;
  uint32_t to = 0;
  Amounts amounts;
  Kind kind = Kind::kAwake;
  uint32_t timing = 0;
  uint32_t record = kNoRecord;  // Among the thread's samples if awake, and its blocked records if asleep.
  double variance = 0;          // In ns², were it not part of a measured time.
  double guessed_ns = 0;        // Its waits for a core that neither samples nor looks have seen.
};

// Shares each timing's self time out. What nothing has placed stays at the timing's own node. No nanosecond
// is lost to rounding, and the shares of a timing follow each other.
std::vector<Share> ShareOutTime(const format::Thread& thread);

// What one sample and one look stand for. A function can take a few times that, and not be seen.
struct Resolution {
  uint64_t sample_ns = 0;
  uint64_t look_ns = 0;
};

Resolution ResolutionOf(const format::Thread& thread);

// The thread's CPU time without FLIP's share.
uint64_t ProgramNs(const format::ThreadRecord& thread);

}  // namespace flip::analysis
