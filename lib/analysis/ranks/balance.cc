#include "analysis/ranks/balance.h"

#include <algorithm>

namespace flip::analysis {

uint64_t Mean(const Spread& spread, const Job& job) { return spread.sum / job.ranks.size(); }

std::optional<double> Imbalance(const Spread& spread, const Job& job) {
  if (spread.sum == 0) return std::nullopt;
  const auto sum = static_cast<double>(spread.sum);
  return (static_cast<double>(spread.max) * static_cast<double>(job.ranks.size()) - sum) / sum;
}

std::optional<FunctionId> WorstImbalance(const Profile& profile) {
  std::optional<FunctionId> worst;
  uint64_t worst_excess_ns = 0;
  for (FunctionId id = 0; id < profile.job.spreads.size(); ++id) {
    const std::optional<format::Role> role = profile.functions[id].role;
    if (role == format::Role::kMpi || role == format::Role::kWaiting) continue;
    const Spread& self = profile.job.spreads[id].self_ns;
    const uint64_t excess_ns = self.max - Mean(self, profile.job);
    if (excess_ns <= worst_excess_ns) continue;
    worst = id;
    worst_excess_ns = excess_ns;
  }
  return worst;
}

bool KnowsMpiTime(const Profile& profile) {
  return !profile.scope.thread && std::ranges::any_of(profile.functions, [](const Function& function) {
    return function.ran && function.role == format::Role::kMpi;
  });
}

std::vector<RankFigures> FiguresByRank(const Profile& profile) {
  const bool knows_mpi_time = KnowsMpiTime(profile);
  std::vector<RankFigures> ranks;
  ranks.reserve(profile.job.ranks.size());
  for (const Rank& rank : profile.job.ranks) {
    const Process& process = profile.processes[rank.process];
    RankFigures& figures = ranks.emplace_back();
    figures.rank = &rank;
    figures.process = &process;
    if (knows_mpi_time) {
      figures.mpi_ns = std::min(process.mpi_ns, process.recorded_ns());
      figures.outside_mpi_ns = process.recorded_ns() - *figures.mpi_ns;
    }
    if (process.mpi_state && !profile.scope.thread) {
      figures.bytes_sent = rank.traffic.bytes_sent;
      figures.bytes_received = rank.traffic.bytes_received;
    }
  }
  return ranks;
}

const RankFigures& Slowest(const std::vector<RankFigures>& ranks) {
  return *std::ranges::max_element(ranks, {}, &RankFigures::busy_ns);
}

std::optional<Efficiency> EfficiencyOf(const std::vector<RankFigures>& ranks) {
  if (ranks.empty() || !ranks.front().mpi_ns) return std::nullopt;
  double useful_ns = 0;
  uint64_t run_ns = 0;
  for (const RankFigures& rank : ranks) {
    useful_ns += static_cast<double>(rank.busy_ns());
    run_ns =
        std::max(run_ns, rank.process->recorded_ns() - std::min(rank.process->mpi_setup_ns, *rank.mpi_ns));
  }
  const auto longest_ns = static_cast<double>(Slowest(ranks).busy_ns());
  if (longest_ns == 0) return std::nullopt;
  return Efficiency{.load_balance = useful_ns / static_cast<double>(ranks.size()) / longest_ns,
                    .communication = longest_ns / static_cast<double>(run_ns)};
}

std::optional<double> MpiShare(const std::vector<RankFigures>& ranks) {
  if (ranks.empty() || !ranks.front().mpi_ns) return std::nullopt;
  double mpi_ns = 0;
  double wall_ns = 0;
  for (const RankFigures& rank : ranks) {
    mpi_ns += static_cast<double>(*rank.mpi_ns);
    wall_ns += static_cast<double>(rank.process->recorded_ns());
  }
  return wall_ns > 0 ? std::optional(mpi_ns / wall_ns) : std::nullopt;
}

}  // namespace flip::analysis
