#include "analysis/ranks/rank_times.h"

#include <algorithm>

#include "analysis/run/merge/function_sums.h"
#include "analysis/run/processes.h"

namespace flip::analysis {

std::vector<RankTimes> LoadRankTimes(const std::string& path, const Profile& profile,
                                     const std::vector<FunctionId>& functions) {
  if (functions.empty()) return {};
  const std::vector<Rank>& ranks = profile.job.ranks;
  const std::vector<uint64_t> zeros(ranks.size());
  std::vector<RankTimes> times(functions.size());
  std::vector<RankTimes*> by_function(profile.functions.size());
  for (size_t i = 0; i < functions.size(); ++i) {
    times[i] = {.function = functions[i], .self_ns = zeros, .total_ns = zeros};
    by_function[functions[i]] = &times[i];
  }
  FunctionSums sums;
  ForEachProcess(path, profile, [&](const MappedProcess& process) {
    if (!process.rank) return;
    const auto rank = std::ranges::lower_bound(ranks, *process.rank, {}, &Rank::number);
    // In a run that goes on, a rank may have written its first file since the profile was merged.
    if (rank == ranks.end() || rank->number != *process.rank) return;
    for (const format::Thread& thread : process.file.threads)
      sums.Add(thread, process.TreeOf(thread), process.functions);
    for (const LocalFigures& figures : sums.Take()) {
      RankTimes* wanted = by_function[figures.function];
      if (wanted == nullptr) continue;
      AddSaturating(wanted->self_ns[rank - ranks.begin()], figures.self_ns);
      AddSaturating(wanted->total_ns[rank - ranks.begin()], figures.total_ns);
    }
  });
  return times;
}

}  // namespace flip::analysis
