// Ties a profile's functions and calls to those of a graph.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/graph/binary/bodies.h"
#include "analysis/graph/load_graph.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

// A graph of the source lacks what the compiler made up, and may lack whole libraries.
constexpr double kLeastShareOfNames = 0.1;
// Bounds the search for the functions that hide between one caller and its callees in the profile.
constexpr size_t kMaxCallsSearched = 4096;

uint64_t Key(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

class Matcher {
 public:
  Matcher(const CallGraph& graph, const Profile& profile, const std::string& profile_path,
          const std::string& graph_path)
      : graph_(graph),
        profile_(profile),
        profile_path_(profile_path),
        graph_path_(graph_path),
        scanned_(graph.modules.size()) {
    for (GraphIndex index = 0; index < graph.functions.size(); ++index) {
      const GraphFunction& function = graph.functions[index];
      if (function.module) {
        by_address_.emplace(Key(*function.module, function.address), index);
        if (function.has_body) scanned_[*function.module] = true;
      }
      AddName(function.symbol, index);
      for (const std::string& alias : function.aliases) AddName(alias, index);
    }
    for (const Module& module : profile.modules) modules_.push_back(FindModule(module));
  }

  [[nodiscard]] std::vector<std::optional<GraphIndex>> MatchAll() const {
    std::vector<std::optional<GraphIndex>> matches(profile_.functions.size());
    size_t telling = 0;
    size_t found = 0;
    for (FunctionId id = kFirstRealFunction; id < matches.size(); ++id) {
      const Function& function = profile_.functions[id];
      if (function.is_region()) continue;
      matches[id] = Match(function);
      if (!function.tier || !function.ran || function.symbol == "main") continue;
      ++telling;
      if (matches[id]) ++found;
    }
    const bool shares_a_module = std::ranges::any_of(
        modules_, [this](std::optional<uint32_t> module) { return module && scanned_[*module]; });
    if (!shares_a_module && !graph_.modules.empty()) Refuse("they have no program or library in common");
    if (!shares_a_module && static_cast<double>(found) < kLeastShareOfNames * static_cast<double>(telling)) {
      Refuse(
          absl::StrCat("the graph names ", found, " of the ", telling, " functions that ran besides main"));
    }
    UnmatchWrapped(matches);
    return matches;
  }

 private:
  // A sampled function of the MPI library runs inside the wrapper of its name, whose figures include it.
  void UnmatchWrapped(std::vector<std::optional<GraphIndex>>& matches) const {
    std::unordered_set<GraphIndex> wrapped;
    for (FunctionId id = 0; id < matches.size(); ++id) {
      if (matches[id] && profile_.functions[id].role == format::Role::kMpi) wrapped.insert(*matches[id]);
    }
    for (FunctionId id = 0; id < matches.size(); ++id) {
      const Function& function = profile_.functions[id];
      if (matches[id] && !function.tier && !function.role && wrapped.contains(*matches[id]))
        matches[id].reset();
    }
  }

  [[noreturn]] void Refuse(const std::string& fault) const {
    throw Error(absl::StrCat(profile_path_, " comes from another build than ", graph_path_, ": ", fault,
                             "; run flip graph on the build that was profiled, or flip run on the graph's"));
  }

  void AddName(std::string_view symbol, GraphIndex index) {
    const auto [entry, added] = by_name_.try_emplace(symbol, index);
    if (!graph_.functions[entry->second].has_body && graph_.functions[index].has_body) entry->second = index;
  }

  [[nodiscard]] std::optional<uint32_t> FindModule(const Module& wanted) const {
    std::optional<uint32_t> namesake;
    for (uint32_t index = 0; index < graph_.modules.size(); ++index) {
      const Module& module = graph_.modules[index];
      if (module.build_id == wanted.build_id && (!wanted.build_id.empty() || module.name == wanted.name))
        return index;
      if (module.name == wanted.name && scanned_[index]) namesake = index;
    }
    // Two plug-ins in different folders can share a name.
    const auto ran = [&](const Module& other) {
      return other.build_id == graph_.modules[*namesake].build_id;
    };
    if (namesake && std::ranges::none_of(profile_.modules, ran)) {
      Refuse("the build ids of " + wanted.name + " differ");
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<GraphIndex> Named(std::string_view symbol) const {
    const auto found = by_name_.find(symbol);
    return found == by_name_.end() || symbol.empty() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] std::optional<GraphIndex> MatchByName(const Function& function) const {
    if (const auto found = Named(function.symbol)) return found;
    for (const std::string& alias : function.aliases) {
      if (const auto found = Named(alias)) return found;
    }
    if (const auto found = Named(OwnerOfColdPart(function.symbol))) return found;
    std::string symbol(WithoutCloneSuffix(function.symbol));
    if (const auto found = Named(symbol)) return found;
    const std::optional<size_t> digit = StructorDigit(symbol);
    if (!digit) return std::nullopt;
    symbol[*digit] = symbol[*digit] == '1' ? '2' : '1';
    return Named(symbol);
  }

  // Without a build id, only the names can show that an address still means the same function.
  void CheckName(const Function& function, std::optional<GraphIndex> match) const {
    if (!function.tier || function.symbol.empty()) return;
    const std::optional<GraphIndex> named = Named(function.symbol);
    if (named && (!match || (graph_.functions[*match].symbol != graph_.functions[*named].symbol))) {
      Refuse(Quoted(function.symbol) + " has another address");
    }
  }

  [[nodiscard]] std::optional<GraphIndex> Match(const Function& function) const {
    const std::optional<uint32_t> module = function.module ? modules_[*function.module] : std::nullopt;
    if (module) {
      const auto found = by_address_.find(Key(*module, function.address));
      const auto match = found == by_address_.end() ? std::nullopt : std::optional(found->second);
      if (graph_.modules[*module].build_id.empty() && scanned_[*module]) CheckName(function, match);
      if (match) return match;
    }
    const std::optional<GraphIndex> named = MatchByName(function);
    if (!named) return std::nullopt;
    // A body in another module is a namesake.
    const GraphFunction& candidate = graph_.functions[*named];
    return candidate.has_body && candidate.module && candidate.module != module ? std::nullopt : named;
  }

  const CallGraph& graph_;
  const Profile& profile_;
  const std::string& profile_path_;
  const std::string& graph_path_;
  std::vector<bool> scanned_;                     // For each module of the graph.
  std::vector<std::optional<uint32_t>> modules_;  // For each module of the profile, that of the graph.
  std::unordered_map<uint64_t, GraphIndex> by_address_;
  std::unordered_map<std::string_view, GraphIndex> by_name_;
};

enum class Presence : uint8_t { kAbsent, kRan, kUnseen };

std::vector<Presence> PresenceOf(const CallGraph& graph, const Profile& profile,
                                 std::span<const std::optional<GraphIndex>> matches) {
  // Sleds miss no call, but other code is seen only by chance.
  std::vector<Presence> presence = Transformed(graph.functions, [](const GraphFunction& function) {
    return function.has_sleds ? Presence::kAbsent : Presence::kRan;
  });
  for (FunctionId id = 0; id < matches.size(); ++id) {
    const Function& function = profile.functions[id];
    if (!matches[id]) continue;
    if (function.tier == format::Tier::kOff) {
      presence[*matches[id]] = Presence::kUnseen;
    } else if (function.ran) {
      presence[*matches[id]] = Presence::kRan;
    }
  }
  return presence;
}

// What the tree can show below `caller` without a call from it: whatever its callees reach by tail calls, or
// while they are filtered out. Another program's graph does not say which calls became jumps or were inlined.
std::unordered_set<GraphIndex> HiddenCallees(const CallGraph& graph, const std::vector<Presence>& presence,
                                             GraphIndex caller) {
  std::vector<GraphIndex> pending;
  for (const GraphCall& call : graph.functions[caller].calls) {
    const bool at_run_time = CertainCall(graph.functions[caller], call) || call.possible;
    if (at_run_time && presence[call.callee] != Presence::kAbsent) pending.push_back(call.callee);
  }
  std::unordered_set<GraphIndex> hidden;
  for (size_t next = 0, searched = 0; next < pending.size() && searched < kMaxCallsSearched; ++next) {
    const GraphFunction& function = graph.functions[pending[next]];
    const bool hides_all = presence[pending[next]] == Presence::kUnseen || !function.module;
    for (const GraphCall& call : function.calls) {
      if ((!TailCall(function, call) && !hides_all) || presence[call.callee] == Presence::kAbsent) continue;
      ++searched;
      if (hidden.insert(call.callee).second) pending.push_back(call.callee);
    }
  }
  return hidden;
}

void Observe(CallGraph& graph, const std::vector<Presence>& presence, GraphIndex caller,
             const std::vector<GraphIndex>& callees) {
  std::vector<GraphCall>& calls = graph.functions[caller].calls;
  std::optional<std::unordered_set<GraphIndex>> hidden;
  std::vector<GraphCall> observed;
  for (const GraphIndex callee : callees) {
    const auto call = std::ranges::lower_bound(calls, callee, {}, &GraphCall::callee);
    const bool known = call != calls.end() && call->callee == callee;
    // Code without a body may have jumped there, as qsort does to qsort_r.
    if (!known && graph.functions[caller].has_body && graph.functions[callee].module &&
        !graph.functions[callee].has_body)
      continue;
    if (!known || !(call->direct || call->tail)) {
      if (!hidden) hidden = HiddenCallees(graph, presence, caller);
      if (hidden->contains(callee)) continue;
    }
    observed.push_back({.callee = callee, .observed = true});
  }
  calls.insert(calls.end(), observed.begin(), observed.end());
  MergeCalls(calls);
}

}  // namespace

std::vector<std::optional<GraphIndex>> MatchProfile(const CallGraph& graph, const Profile& profile,
                                                    const std::string& profile_path,
                                                    const std::string& graph_path) {
  return Matcher(graph, profile, profile_path, graph_path).MatchAll();
}

void AddObservedCalls(CallGraph& graph, const Profile& profile,
                      std::span<const std::optional<GraphIndex>> matches) {
  std::vector<std::vector<GraphIndex>> callees(graph.functions.size());
  for (const Node& node : profile.nodes) {
    NodeIndex above = node.parent;
    while (profile.functions[profile.nodes[above].function].is_region()) above = profile.nodes[above].parent;
    const FunctionId parent = profile.nodes[above].function;
    const std::optional<GraphIndex> caller = matches[parent];
    const std::optional<GraphIndex> callee = matches[node.function];
    // A cold part and its function share a vertex, which is no recursion.
    if (caller && callee && (caller != callee || parent == node.function))
      callees[*caller].push_back(*callee);
  }
  const std::vector<Presence> presence = PresenceOf(graph, profile, matches);
  for (GraphIndex caller = 0; caller < callees.size(); ++caller) {
    if (!callees[caller].empty()) Observe(graph, presence, caller, callees[caller]);
  }
}

}  // namespace flip::analysis
