// Where the ranks of a traced job waited for each other. docs/waits.md defines each kind.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/progress.h"
#include "analysis/trace/coverage.h"

namespace flip::analysis {

// If one call waits for several things, each moment goes to the first kind that explains it.
enum class WaitKind : uint8_t {
  kLateSender,
  kBarrier,
  kAllToAll,
  kLateBroadcast,
  kEarlyReduce,
  kEarlyScan,
  kLateReceiver,
};
inline constexpr size_t kWaitKinds = static_cast<size_t>(WaitKind::kLateReceiver) + 1;

using CallPath = std::vector<FunctionId>;  // Outermost first. The last is an MPI function.
using PathId = uint32_t;

// All the times that one rank waited at one call path for another to reach a call path. It is measured.
struct Wait {
  WaitKind kind{};
  PathId path = 0;
  uint32_t rank = 0;
  PathId cause_path = 0;
  uint32_t cause_rank = 0;
  uint64_t calls = 0;
  uint64_t ns = 0;
  uint64_t longest_ns = 0;
};

// Sends, receives, probes and parts in a collective, each counted by the rank that completed it.
struct OperationCounts {
  uint64_t matched = 0;
  uint64_t unmatched = 0;     // The trace lacks the other side, so no wait is known.
  uint64_t unmatched_ns = 0;  // In the calls that completed those, and not explained by another wait.
  uint64_t neighborhood = 0;  // Neighbourhood collectives, which are not analysed.
  uint64_t reversed = 0;      // They seem to end before their cause, because clocks differ.
  uint64_t most_reversed_ns = 0;
};

struct Waits {
  std::vector<CallPath> paths;
  std::vector<Wait> waits;  // In order of falling time.
  uint64_t ns = 0;
  std::array<uint64_t, kWaitKinds> ns_by_kind{};
  uint64_t analyzed_ns = 0;   // In the traced calls that can wait, summed over ranks.
  uint64_t other_mpi_ns = 0;  // In the rest, without MPI_Init and MPI_Finalize. Any waiting there is unseen.
  OperationCounts operations;
  TraceCoverage coverage;
};

// `profile` is what LoadProfile() made of the whole of `path`. Throws Error, also if there is no trace or no
// rank of MPI.
Waits FindWaits(const std::string& path, const Profile& profile, const Progress& progress = {});

}  // namespace flip::analysis
