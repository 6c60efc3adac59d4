#include "analysis/trace/wait_groups.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/lists.h"

namespace flip::analysis {
namespace {

using Key = std::pair<uint32_t, PathId>;

Key KeyOf(const Wait& wait, WaitsBy by) {
  if (by == WaitsBy::kCauseRank) return {wait.cause_rank, 0};
  return {static_cast<uint32_t>(wait.kind), by == WaitsBy::kKindAndPath ? wait.path : 0};
}

WaitGroup Sum(const std::vector<const Wait*>& waits) {
  WaitGroup group;
  group.longest = *waits.front();
  std::map<Key, uint64_t> ns_by_cause;
  for (const Wait* wait : waits) {
    AddSaturating(group.ns, wait->ns);
    AddSaturating(group.calls, wait->calls);
    group.ranks.insert(wait->rank);
    AddSaturating(ns_by_cause[{wait->cause_rank, wait->cause_path}], wait->ns);
  }
  const auto& [cause, ns] =
      *std::ranges::max_element(ns_by_cause, {}, [](const auto& entry) { return entry.second; });
  group.cause_rank = cause.first;
  group.cause_path = cause.second;
  group.cause_ns = ns;
  return group;
}

}  // namespace

std::vector<WaitGroup> GroupWaits(const Waits& waits, WaitsBy by) {
  std::map<Key, std::vector<const Wait*>> by_key;
  for (const Wait& wait : waits.waits) by_key[KeyOf(wait, by)].push_back(&wait);
  std::vector<WaitGroup> groups = Transformed(by_key, [](const auto& entry) { return Sum(entry.second); });
  std::ranges::stable_sort(groups, std::greater{}, &WaitGroup::ns);
  return groups;
}

}  // namespace flip::analysis
