#include "analysis/select/costly_sleds.h"

#include <algorithm>
#include <functional>

namespace flip::analysis {
namespace {

// What counted sleds add to a call of a real program; see docs/performance.md.
constexpr double kSledsNs = 0.5;
constexpr double kAcceptedShare = 0.01;
// An exact count is worth more than this share of the time.
constexpr double kNegligibleShare = 0.0001;

}  // namespace

std::vector<FunctionId> FunctionsWithCostlySleds(const Profile& profile) {
  const auto share_of = [&](FunctionId id) {
    return kSledsNs * static_cast<double>(profile.functions[id].figures.calls.count) /
           static_cast<double>(std::max<uint64_t>(profile.overhead.program_ns, 1));
  };
  std::vector<FunctionId> costly;
  double share = 0;
  for (FunctionId id = kFirstRealFunction; id < profile.functions.size(); ++id) {
    if (profile.functions[id].role) continue;  // No compiler made its sleds.
    share += share_of(id);
    if (share_of(id) > kNegligibleShare) costly.push_back(id);
  }
  std::ranges::stable_sort(costly, std::greater(), share_of);
  size_t needed = 0;
  while (needed < costly.size() && share > kAcceptedShare) share -= share_of(costly[needed++]);
  costly.resize(needed);
  return costly;
}

}  // namespace flip::analysis
