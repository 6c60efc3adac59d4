#include "analysis/ranks/balance.h"

#include <algorithm>
#include <cmath>

namespace flip::analysis {
namespace {

// Evening out less than this part of a rank's time is not worth a reader's attention.
constexpr uint64_t kLeastPart = 50;

// One thread's time outside MPI is that of its process. The others' are what their call trees hold.
void AddThreads(const RankFigures& rank, double run_ns, double& useful_ns, double& available_ns) {
  const ThreadUse& use = rank.process->thread_use;
  const bool is_alone = use.team_threads + use.other_threads <= 1;
  useful_ns += static_cast<double>(is_alone ? rank.busy_ns() : use.useful_ns);
  available_ns += std::max(use.team_threads, 1U) * run_ns +
                  std::min(static_cast<double>(use.other_threads_ns), use.other_threads * run_ns);
}

}  // namespace

uint64_t Mean(const Spread& spread, const Job& job) { return spread.sum / job.ranks.size(); }

std::optional<double> Imbalance(const Spread& spread, const Job& job) {
  if (spread.sum == 0 || !job.is_comparable) return std::nullopt;
  const auto sum = static_cast<double>(spread.sum);
  return (static_cast<double>(spread.max) * static_cast<double>(job.ranks.size()) - sum) / sum;
}

bool ExceedsError(const Spread& spread, uint64_t error_ns, const Job& job) {
  if (spread.sum == 0 || !job.is_comparable) return false;
  const auto ranks = static_cast<double>(job.ranks.size());
  // The variance of samples follows the time. The greatest of n equal ranks lies √(2 ln n) deviations high.
  const double share = static_cast<double>(spread.max) / static_cast<double>(spread.sum);
  const double deviation_ns = static_cast<double>(error_ns) / 2 * std::sqrt(share * (1 - 1 / ranks));
  const double chance_ns = (2 + std::sqrt(2 * std::log(ranks))) * deviation_ns;
  return static_cast<double>(spread.max - Mean(spread, job)) >
         chance_ns + static_cast<double>(job.mismatch_ns);
}

std::optional<FunctionId> WorstImbalance(const Profile& profile) {
  if (profile.job.ranks.empty()) return std::nullopt;
  std::optional<FunctionId> worst;
  uint64_t worst_excess_ns = profile.unsuspended_ns() / profile.job.ranks.size() / kLeastPart;
  for (FunctionId id = 0; id < profile.job.spreads.size(); ++id) {
    const std::optional<format::Role> role = profile.functions[id].role;
    if (role == format::Role::kMpi || role == format::Role::kWaiting) continue;
    const Spread& self = profile.job.spreads[id].self_ns;
    const uint64_t excess_ns = self.max - Mean(self, profile.job);
    if (excess_ns <= worst_excess_ns ||
        !ExceedsError(self, profile.functions[id].figures.self_error_ns, profile.job))
      continue;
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

const RankFigures* ClearlySlowest(const Profile& profile, const std::vector<RankFigures>& ranks) {
  if (ranks.size() < 2 || profile.scope.thread) return nullptr;
  const RankFigures& slowest = Slowest(ranks);
  Spread busy{.max = slowest.busy_ns()};
  for (const RankFigures& rank : ranks) AddSaturating(busy.sum, rank.busy_ns());
  const bool matters = busy.max - Mean(busy, profile.job) > slowest.process->recorded_ns() / kLeastPart;
  return matters && ExceedsError(busy, ErrorOfTimeIn(profile, format::Role::kMpi), profile.job) ? &slowest
                                                                                                : nullptr;
}

std::optional<Efficiency> EfficiencyOf(const std::vector<RankFigures>& ranks, const Job& job) {
  if (ranks.empty() || !ranks.front().mpi_ns || !job.is_comparable) return std::nullopt;
  double busy_ns = 0;
  uint64_t run_ns = 0;
  for (const RankFigures& rank : ranks) {
    busy_ns += static_cast<double>(rank.busy_ns());
    run_ns =
        std::max(run_ns, rank.process->recorded_ns() - std::min(rank.process->mpi_setup_ns, *rank.mpi_ns));
  }
  const auto longest_ns = static_cast<double>(Slowest(ranks).busy_ns());
  if (longest_ns == 0) return std::nullopt;
  double useful_ns = 0;
  double available_ns = 0;
  for (const RankFigures& rank : ranks)
    AddThreads(rank, static_cast<double>(run_ns), useful_ns, available_ns);
  Efficiency efficiency{.load_balance = busy_ns / static_cast<double>(ranks.size()) / longest_ns,
                        .communication = longest_ns / static_cast<double>(run_ns),
                        .threads = std::nullopt,
                        .parallel = std::min(useful_ns / available_ns, 1.0)};
  if (available_ns > static_cast<double>(ranks.size()) * static_cast<double>(run_ns) + 1)
    efficiency.threads =
        std::min(efficiency.parallel / (efficiency.load_balance * efficiency.communication), 1.0);
  return efficiency;
}

uint64_t ErrorOfTimeIn(const Profile& profile, format::Role role) {
  double error_ns = 0;
  for (const Function& function : profile.functions) {
    if (function.role == role && function.figures.self_ns > 0)
      error_ns = std::hypot(error_ns, static_cast<double>(function.figures.self_error_ns));
  }
  return static_cast<uint64_t>(std::min(error_ns, static_cast<double>(INT64_MAX)));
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
