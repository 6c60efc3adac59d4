#include "analysis/rank_times.h"

#include <algorithm>

#include "analysis/processes.h"

namespace flip::analysis {
namespace {

void AddThread(const ThreadTree& tree, size_t rank_index, const std::vector<RankTimes*>& by_function) {
  if (tree.nodes.empty()) return;
  std::vector<uint64_t> self_ns(tree.nodes.size());
  for (const Share& share : tree.shares) AddSaturating(self_ns[share.to], share.ns);
  std::vector<uint64_t> total_ns = self_ns;
  const std::vector<bool> outermost = tree.Outermost();
  for (NodeIndex i = tree.nodes.size() - 1; i > kRootNode; --i) {
    AddSaturating(total_ns[tree.nodes[i].parent], total_ns[i]);
    RankTimes* times = by_function[tree.nodes[i].function];
    if (times == nullptr) continue;
    AddSaturating(times->self_ns[rank_index], self_ns[i]);
    if (outermost[i]) AddSaturating(times->total_ns[rank_index], total_ns[i]);
  }
}

}  // namespace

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
  ForEachProcess(path, profile, [&](const MappedProcess& process) {
    if (!process.rank) return;
    const auto rank = std::ranges::lower_bound(ranks, *process.rank, {}, &Rank::number);
    // In a run that goes on, a rank may have written its first file since the profile was merged.
    if (rank == ranks.end() || rank->number != *process.rank) return;
    for (const ThreadTree& tree : process.trees) AddThread(tree, rank - ranks.begin(), by_function);
  });
  return times;
}

}  // namespace flip::analysis
