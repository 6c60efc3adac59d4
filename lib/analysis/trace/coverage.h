// What the traces of a run hold, and what they lack.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/run/job.h"

namespace flip::analysis {

struct TraceCoverage {
  uint64_t processes = 0;  // With a trace.
  uint64_t hosts = 0;
  uint64_t begin_ns = 0;  // Since 1970. No event is earlier.
  std::vector<RankRange> untraced_ranks;
  std::vector<std::string> faults;  // Why traces are left out, in whole or in part. Each names its file.
  uint64_t processes_at_limit = 0;  // Their traces reached the size limit.
  uint64_t processes_cut_off = 0;   // Their traces end early.
  uint64_t files_truncated = 0;     // Those of them whose processes have ended in good order.
  uint64_t processes_paused = 0;    // They were paused, or stopped by flip_stop().
  uint64_t untimed_mpi_events = 0;  // Left out because their calls were only counted.
  uint64_t lost_events = 0;
  uint64_t losses = 0;               // Stretches in which one thread lost those.
  uint64_t unaligned_processes = 0;  // On several hosts: those whose times rest on the time of day.
  uint64_t clock_error_ns = 0;       // The furthest that any other's clock can be from rank 0's.
};

}  // namespace flip::analysis
