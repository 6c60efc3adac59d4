// Which run a process belongs to. The ranks of a parallel job agree on it without a message, from what their
// launcher has told each of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace flip {

struct Rank {
  uint32_t rank = 0;
  uint32_t ranks = 0;  // 0 if the launcher does not tell.
  std::string run;     // A value for FLIP_RUN; empty if the launcher does not tell one job from another.
};

// Empty unless Open MPI, Hydra, srun or another PMI or PMIx launcher has started this process or an ancestor.
std::optional<Rank> RankFromLauncher();

// A value for FLIP_RUN that the other ranks of this job have too, and no other run on any machine. Throws
// Error.
std::string NewRunId();

// The id that Slurm, PBS, LSF or Grid Engine has given this job, or this task of an array. Empty outside one.
std::string BatchJob();

// Hydra knows a job only by a port number, which a later job may get again. Its ids therefore also name the
// launcher's process on this host, and its seat in the job. Another process in the same seat means another
// job.
struct RunId {
  std::string_view job;
  std::string_view seat;  // Empty if `job` is enough.
  std::string_view launcher;
};

RunId SplitRunId(std::string_view id);

}  // namespace flip
