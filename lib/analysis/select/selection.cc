#include "analysis/select/selection.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "analysis/linker_names.h"
#include "analysis/select/knapsack.h"
#include "base/demangle.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

// Score-P tries each rule on each function when it starts, so a longer list sheds its least telling rules.
constexpr size_t kShortListRules = 1000;
constexpr uint64_t kShedOnePartIn = 1000;

// Functions that a filter cannot tell apart.
struct Group {
  std::vector<FunctionId> functions;
  uint64_t calls = 0;
  uint64_t self_ns = 0;
  bool leads_to_time = false;
  bool selectable = true;
};

// A tool that sees only functions with sleds shows the time of the others in their nearest such caller.
std::vector<uint64_t> SelfTimesAsToolSeesThem(const Profile& profile) {
  std::vector<uint64_t> self_ns(profile.functions.size());
  std::vector<FunctionId> owners(profile.nodes.size(), kRootFunction);
  for (NodeIndex i = 1; i < profile.nodes.size(); ++i) {
    const Node& node = profile.nodes[i];
    owners[i] = profile.functions[node.function].tier ? node.function : owners[node.parent];
    self_ns[owners[i]] += node.figures.self_ns;
  }
  return self_ns;
}

std::string SourceLevelName(const std::string& symbol) {
  std::string name(WithoutCloneSuffix(symbol));
  if (const auto digit = StructorDigit(name)) name[*digit] = '2';
  return name;
}

// For each function, the lowest one that a chain of shared names joins it to.
std::vector<FunctionId> JoinNamesakes(const Profile& profile) {
  std::vector<FunctionId> leaders(profile.functions.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](FunctionId id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
    return id;
  };
  absl::flat_hash_map<std::string, FunctionId> first_bearers;
  for (FunctionId id = 0; id < leaders.size(); ++id) {
    const Function& function = profile.functions[id];
    if (!function.tier || function.symbol.empty()) continue;
    const auto join = [&](const std::string& symbol) {
      const FunctionId a = leader_of(first_bearers.try_emplace(SourceLevelName(symbol), id).first->second);
      const FunctionId b = leader_of(id);
      leaders[std::max(a, b)] = std::min(a, b);
    };
    join(function.symbol);
    std::ranges::for_each(function.aliases, join);
  }
  for (FunctionId id = 0; id < leaders.size(); ++id) leaders[id] = leader_of(id);
  return leaders;
}

// Indexed by leader; the other entries stay empty.
std::vector<Group> FormGroups(const Profile& profile, Unselectable& unselectable) {
  const std::vector<uint64_t> self_ns = SelfTimesAsToolSeesThem(profile);
  const std::vector<FunctionId> leaders = JoinNamesakes(profile);
  std::vector<Group> groups(leaders.size());
  for (FunctionId id = 0; id < leaders.size(); ++id) {
    const Function& function = profile.functions[id];
    if (!function.tier) continue;
    Group& group = groups[leaders[id]];
    if (function.figures.calls.kind != Calls::Kind::kExact) {
      ++(function.tier == format::Tier::kOff ? unselectable.off : unselectable.lower_bound);
      group.selectable = false;
    } else if (function.ran && function.symbol.empty()) {
      ++unselectable.unnamed;
    } else if (function.ran) {
      group.functions.push_back(id);
      AddSaturating(group.calls, function.figures.calls.count);
      group.self_ns += self_ns[id];
      group.leads_to_time = group.leads_to_time || function.figures.total_ns > 0;
    }
  }
  return groups;
}

uint64_t AffordableCalls(const Profile& profile, const Budget& budget) {
  constexpr uint64_t kAll = std::numeric_limits<uint64_t>::max();
  if (!budget.target) return kAll;
  const double calls = *budget.target * static_cast<double>(profile.overhead.program_ns) / budget.call_ns;
  return calls >= static_cast<double>(kAll) ? kAll : static_cast<uint64_t>(calls);
}

void ShortenList(const std::vector<Group>& groups, std::vector<size_t>& taken) {
  uint64_t spare_ns = 0;
  for (const size_t index : taken) spare_ns += groups[index].self_ns;
  spare_ns /= kShedOnePartIn;
  std::ranges::stable_sort(taken, std::greater(), [&](size_t index) { return groups[index].self_ns; });
  while (taken.size() > kShortListRules && groups[taken.back()].self_ns <= spare_ns) {
    spare_ns -= groups[taken.back()].self_ns;
    taken.pop_back();
  }
}

}  // namespace

Selection SelectFunctions(const Profile& profile, const Budget& budget) {
  if (profile.overhead.program_ns == 0) {
    throw Error(
        "the profile holds no CPU time of the program's own, so there is no budget; profile a longer run");
  }
  Selection selection;
  const std::vector<Group> groups = FormGroups(profile, selection.unselectable);
  std::vector<KnapsackItem> items(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    (group.selectable ? selection.candidates : selection.unselectable.namesakes) += group.functions.size();
    // A caller with no self time still completes the call paths, which is worth any budget that is left.
    if (group.selectable)
      items[i] = {group.calls, std::max<uint64_t>(group.self_ns, group.leads_to_time ? 1 : 0)};
  }

  std::vector<size_t> taken = PackKnapsack(items, AffordableCalls(profile, budget));
  ShortenList(groups, taken);
  uint64_t covered_ns = 0;
  for (const size_t index : taken) {
    const Group& group = groups[index];
    selection.functions.insert(selection.functions.end(), group.functions.begin(), group.functions.end());
    selection.calls += group.calls;
    covered_ns += group.self_ns;
  }
  std::ranges::sort(selection.functions);
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    if (!std::ranges::binary_search(selection.functions, id)) {
      AddSaturating(selection.excluded_calls, profile.functions[id].figures.calls.count);
    }
  }
  selection.predicted_overhead = static_cast<double>(selection.calls) * budget.call_ns /
                                 static_cast<double>(profile.overhead.program_ns);
  if (const uint64_t in_functions_ns = profile.total_ns() - profile.unattributed_ns(); in_functions_ns > 0) {
    selection.coverage = static_cast<double>(covered_ns) / static_cast<double>(in_functions_ns);
  }
  return selection;
}

}  // namespace flip::analysis
