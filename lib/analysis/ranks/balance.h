// How evenly a job's ranks share its work.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

uint64_t Mean(const Spread& spread, const Job& job);

// How far the maximum lies above the mean, as a fraction of the mean. Empty if that is 0, or the ranks are
// not comparable.
std::optional<double> Imbalance(const Spread& spread, const Job& job);

// Whether chance and the mismatch of spans cannot explain how far the maximum of a time lies above its mean.
// `error_ns` is that of the sum.
bool ExceedsError(const Spread& spread, uint64_t error_ns, const Job& job);

// The function whose self time on one rank lies furthest above its mean, if that exceeds its error and
// matters to the run. MPI calls and waits only show the imbalance of others, and are left out.
std::optional<FunctionId> WorstImbalance(const Profile& profile);

// False if no MPI call was seen, or if the profile holds only one thread of each rank.
bool KnowsMpiTime(const Profile& profile);

// A rank's figures are those of its own process. What is not known is empty.
struct RankFigures {
  const Rank* rank = nullptr;
  const Process* process = nullptr;
  std::optional<uint64_t> mpi_ns;
  std::optional<uint64_t> outside_mpi_ns;
  std::optional<uint64_t> bytes_sent;
  std::optional<uint64_t> bytes_received;

  [[nodiscard]] uint64_t busy_ns() const { return outside_mpi_ns.value_or(process->recorded_ns()); }
};

// In order of rank.
std::vector<RankFigures> FiguresByRank(const Profile& profile);

// The one that spent the longest outside MPI, as the others wait for it. `ranks` is not empty.
const RankFigures& Slowest(const std::vector<RankFigures>& ranks);

// The same, but null unless its lead exceeds its error and matters to the run.
const RankFigures* ClearlySlowest(const Profile& profile, const std::vector<RankFigures>& ranks);

// As the POP project defines them. The time in MPI_Init and MPI_Finalize is left out.
struct Efficiency {
  double load_balance = 0;        // The mean time outside MPI over the longest.
  double communication = 0;       // The longest time outside MPI over the run time.
  std::optional<double> threads;  // What idle threads leave of the product of those. Empty with one a rank.
  double parallel = 0;            // The useful part of all threads' time.
};

// Empty if the time in MPI is not known, or the ranks are not comparable.
std::optional<Efficiency> EfficiencyOf(const std::vector<RankFigures>& ranks, const Job& job);

// The error of Profile::TimeIn().
uint64_t ErrorOfTimeIn(const Profile& profile, format::Role role);

// The ranks' time in MPI over their wall time.
std::optional<double> MpiShare(const std::vector<RankFigures>& ranks);

}  // namespace flip::analysis
