#include "analysis/diff/matching.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "analysis/run/names/lookup.h"

namespace flip::analysis {
namespace {

// With fewer calls for each of its caller's, a function has stretches of the run to itself.
constexpr uint64_t kLeastIterations = 8;

// Compilers number their clones anew in each build, as in solve.constprop.3 or solve.llvm.8812.
std::string NameInAnyBuild(const Function& function) {
  const std::string& name = function.name;
  if (function.is_region() || function.symbol.find('.') == std::string::npos) return name;
  std::string stable;
  for (size_t at = 0; at < name.size();) {
    if (name[at] == '.' && at + 1 < name.size() && absl::ascii_isdigit(name[at + 1])) {
      at = name.find_first_not_of("0123456789", at + 1);
    } else {
      stable += name[at++];
    }
  }
  return stable;
}

void AddCalls(Calls term, std::optional<Calls>& sum) {
  if (!sum) sum = Calls{.kind = term.kind};
  AddSaturating(sum->count, term.count);
  if (sum->kind != term.kind) sum->kind = Calls::Kind::kAtLeast;
}

void Add(const ObservedTime& term, ObservedTime& sum) {
  const bool is_first = !sum.basis;
  AddSaturating(sum.ns, term.ns);
  AddSaturating(sum.samples, term.samples);
  AddSaturating(sum.sampled_cpu_ns, term.sampled_cpu_ns);
  AddSaturating(sum.timed_calls, term.timed_calls);
  sum.basis = is_first || sum.basis == term.basis ? term.basis : Basis::kMixed;
  sum.callees_ns = is_first ? term.callees_ns : std::nullopt;
}

std::vector<ObservedTime> TotalsOfNodes(const Profile& profile) {
  std::vector<ObservedTime> totals(profile.nodes.size());
  for (size_t i = totals.size(); i-- > 0;) {
    const Node& node = profile.nodes[i];
    ObservedTime& total = totals[i];
    total.ns = node.figures.total_ns;
    total.basis = i == kRootNode ? Basis::kMeasured : node.figures.time;
    AddSaturating(total.samples, node.figures.samples);
    AddSaturating(total.sampled_cpu_ns, node.figures.sampled_cpu_ns);
    AddSaturating(total.timed_calls, node.figures.timed_calls);
    if (i == kRootNode) break;
    AddSaturating(totals[node.parent].samples, total.samples);
    AddSaturating(totals[node.parent].sampled_cpu_ns, total.sampled_cpu_ns);
    AddSaturating(totals[node.parent].timed_calls, total.timed_calls);
  }
  return totals;
}

// For each node, the outermost node above it that calls the next one many times.
std::vector<std::optional<NodeIndex>> LoopsOfNodes(const Profile& profile) {
  std::vector<std::optional<NodeIndex>> loops(profile.nodes.size());
  std::vector<uint64_t> calls(profile.nodes.size(), std::max<size_t>(profile.processes.size(), 1));
  for (NodeIndex i = 1; i < loops.size(); ++i) {
    const Node& node = profile.nodes[i];
    const Calls known = node.figures.calls.kind == Calls::Kind::kExact
                            ? node.figures.calls
                            : profile.functions[node.function].figures.calls;
    calls[i] = known.count > 0 ? known.count : calls[node.parent];
    loops[i] = loops[node.parent];
    if (!loops[i] && calls[i] / kLeastIterations >= calls[node.parent]) loops[i] = node.parent;
  }
  return loops;
}

class Matcher {
 public:
  explicit Matcher(const std::vector<std::string>& ignore) : ignore_(ignore) {
    matching_.paths.emplace_back();
  }

  void AddRun(const Profile& profile, size_t run) { AddTree(profile, run, AddFunctions(profile, run)); }
  Matching Finish() && { return std::move(matching_); }

 private:
  std::vector<uint32_t> AddFunctions(const Profile& profile, size_t run) {
    std::vector<uint32_t> ids;
    ids.reserve(profile.functions.size());
    for (const Function& function : profile.functions) {
      const auto [entry, is_new] =
          function_ids_.try_emplace({NameInAnyBuild(function), function.is_region()}, function_ids_.size());
      if (is_new) matching_.functions.emplace_back().name = entry->first.first;
      ids.push_back(entry->second);
      MatchedFunction& matched = matching_.functions[entry->second];
      if (function.role) matched.role = function.role;
      if (function.ran || function.tier) AddCalls(function.figures.calls, matched.calls[run]);
      if (!function.ran) continue;
      matched.ran[run] = true;
      matched.ignored |= std::ranges::any_of(
          ignore_, [&](const std::string& pattern) { return Matches(function, pattern); });
      const Figures& figures = function.figures;
      const bool all_timed = figures.time == Basis::kMeasured;
      Add({figures.self_ns, figures.samples, figures.sampled_cpu_ns, figures.timed_calls, figures.self_time,
           all_timed ? std::optional(figures.total_ns - figures.self_ns) : std::nullopt},
          matched.self[run]);
    }
    return ids;
  }

  void AddTree(const Profile& profile, size_t run, const std::vector<uint32_t>& ids) {
    const std::vector<ObservedTime> totals = TotalsOfNodes(profile);
    const std::vector<std::optional<NodeIndex>> loops = LoopsOfNodes(profile);
    std::vector<uint32_t> paths(profile.nodes.size());
    std::vector<NodeIndex> outermost_ends(matching_.functions.size());
    heaviest_ns_.resize(matching_.functions.size());
    matching_.paths.front().total[run] = totals.front();
    for (NodeIndex i = 1; i < paths.size(); ++i) {
      const Node& node = profile.nodes[i];
      const uint32_t id = ids[node.function];
      const auto [entry, is_new] = path_ids_.try_emplace({paths[node.parent], id}, matching_.paths.size());
      if (is_new) matching_.paths.push_back({.function = id, .parent = paths[node.parent], .total = {}});
      paths[i] = entry->second;
      Add(totals[i], matching_.paths[paths[i]].total[run]);

      MatchedFunction& function = matching_.functions[id];
      if (i >= outermost_ends[id]) {
        Add(totals[i], function.total[run]);
        outermost_ends[id] = node.end;
      }
      if (node.figures.self_ns >= heaviest_ns_[id]) {
        heaviest_ns_[id] = node.figures.self_ns;
        function.loop = loops[i] ? std::optional(paths[*loops[i]]) : std::nullopt;
      }
    }
  }

  const std::vector<std::string>& ignore_;
  Matching matching_;
  absl::flat_hash_map<std::pair<std::string, bool>, uint32_t> function_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> path_ids_;
  std::vector<uint64_t> heaviest_ns_;  // By function: the self time of the node that gave it its loop.
};

}  // namespace

Matching MatchByName(const Profile& before, const Profile& after, const std::vector<std::string>& ignore) {
  Matcher matcher(ignore);
  matcher.AddRun(before, 0);
  matcher.AddRun(after, 1);
  return std::move(matcher).Finish();
}

}  // namespace flip::analysis
