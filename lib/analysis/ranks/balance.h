// How evenly a job's ranks share its work.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

uint64_t Mean(const Spread& spread, const Job& job);

// How far the maximum lies above the mean, as a fraction of the mean. Empty if that is 0.
std::optional<double> Imbalance(const Spread& spread, const Job& job);

// The function whose self time on one rank lies furthest above its mean. MPI calls and waits only show the
// imbalance of others, and are left out.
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

// As the POP project defines them. The time in MPI_Init and MPI_Finalize is left out.
struct Efficiency {
  double load_balance = 0;   // The mean time outside MPI over the longest.
  double communication = 0;  // The longest time outside MPI over the run time.

  [[nodiscard]] double parallel() const { return load_balance * communication; }
};

std::optional<Efficiency> EfficiencyOf(const std::vector<RankFigures>& ranks);

// The ranks' time in MPI over their wall time.
std::optional<double> MpiShare(const std::vector<RankFigures>& ranks);

}  // namespace flip::analysis
