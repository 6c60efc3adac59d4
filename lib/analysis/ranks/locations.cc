#include "analysis/ranks/locations.h"

#include <algorithm>

#include "analysis/run/load.h"
#include "analysis/run/merge/function_sums.h"

namespace flip::analysis {

void ForEachLocation(const std::string& path, const Profile& profile,
                     const std::function<void(const Location&)>& visit) {
  FunctionSums sums;
  ForEachProcess(path, profile, [&](const MappedProcess& process) {
    for (uint32_t i = 0; i < process.file.threads.size(); ++i) {
      const format::Thread& thread = process.file.threads[i];
      if (i > 0 && IsIdleHelper(process.file, thread)) continue;
      sums.Add(thread, process.TreeOf(thread), process.functions);
      Location location{.rank = process.rank.value_or(0),
                        .thread = profile.scope.thread.value_or(i),
                        .program_ns = ProgramNs(thread.record),
                        .functions = sums.Take()};
      std::ranges::sort(location.functions, {}, &LocalFigures::function);
      visit(location);
    }
  });
}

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
