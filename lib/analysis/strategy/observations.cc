#include "analysis/strategy/observations.h"

#include <algorithm>

#include "base/lists.h"

namespace flip::analysis {

Observations Observe(const CallGraph& graph, const Profile& profile,
                     std::span<const std::optional<GraphIndex>> matches) {
  Observations observations(graph.functions.size());
  // A profile leaves out the functions that did not run, and only sleds show that they did not.
  for (size_t index = 0; index < observations.size(); ++index) {
    observations[index].counted = graph.functions[index].has_sleds;
  }
  const auto run_ns = static_cast<double>(std::max<uint64_t>(profile.total_ns(), 1));
  for (FunctionId id = kFirstRealFunction; id < matches.size(); ++id) {
    if (!matches[id]) continue;
    const Function& function = profile.functions[id];
    Observation& seen = observations[*matches[id]];
    AddSaturating(seen.calls, function.figures.calls.count);
    AddSaturating(seen.self_ns, function.figures.self_ns);
    AddSaturating(seen.total_ns, function.figures.total_ns);
    seen.self_share = static_cast<double>(seen.self_ns) / run_ns;
    seen.total_share = static_cast<double>(seen.total_ns) / run_ns;
    if (!function.tier) continue;  // Such as a cold part, which shares its function's vertex.
    seen.excluded = function.tier == format::Tier::kOff && seen.calls == 0;
    seen.counted = !seen.excluded;
  }
  return observations;
}

FunctionSet WithShareOfLargestTotal(const Observations& observations, double share) {
  uint64_t largest_ns = 1;
  for (const Observation& seen : observations) largest_ns = std::max(largest_ns, seen.total_ns);
  return Transformed(observations, [&](const Observation& seen) {
    return static_cast<double>(seen.total_ns) >= share * static_cast<double>(largest_ns);
  });
}

}  // namespace flip::analysis
