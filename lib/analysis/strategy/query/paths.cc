#include "analysis/strategy/query/paths.h"

#include <algorithm>
#include <array>
#include <span>

#include "analysis/graph/call_graph.h"

namespace flip::analysis::query {
namespace {

using strategy::Where;

bool CallInSource(const GraphFunction& caller, const GraphCall& call) {
  return call.inlined || CertainCall(caller, call);
}

FunctionSet Roots(const Paths& paths, const FunctionSet& set) {
  return Where(set.size(), [&](GraphIndex function) {
    const auto calls_it = [&](GraphIndex caller) { return caller != function && set[caller]; };
    return set[function] &&
           (function == paths.main || std::ranges::none_of(paths.callers[function], calls_it));
  });
}

// A vertex of the condensed graph, as it stands to the two targets.
struct Ancestor {
  std::array<uint32_t, 2> partings_below = {kUnreached, kUnreached};  // The fewest on a path to each target.
  uint32_t gate = kUnreached;  // The lowest vertex that every path to either target passes.
  bool parts = false;

  [[nodiscard]] bool Reaches(size_t target) const { return partings_below[target] != kUnreached; }
  [[nodiscard]] bool IsCommon() const { return Reaches(0) && Reaches(1); }
};

void LearnFromCallees(uint32_t vertex, std::span<const GraphIndex> callees,
                      std::vector<Ancestor>& ancestors) {
  Ancestor& ancestor = ancestors[vertex];
  for (const GraphIndex index : callees) {
    const Ancestor& callee = ancestors[index];
    if (callee.gate == kUnreached) continue;
    ancestor.gate = ancestor.gate == kUnreached || ancestor.gate == callee.gate ? callee.gate : vertex;
    for (const size_t target : {0, 1}) {
      if (!callee.Reaches(target)) continue;
      ancestor.partings_below[target] =
          std::min(ancestor.partings_below[target], callee.partings_below[target] + (callee.parts ? 1 : 0));
    }
  }
  ancestor.parts = ancestor.IsCommon() && ancestor.gate == vertex;
}

bool IsDistinct(std::span<const GraphIndex> callees, const std::vector<Ancestor>& ancestors,
                Distinct distinct) {
  if (std::ranges::none_of(callees, [&](GraphIndex callee) { return ancestors[callee].IsCommon(); }))
    return true;
  const auto reached_alone = [&](size_t target) {
    return std::ranges::any_of(callees, [&](GraphIndex callee) {
      return ancestors[callee].Reaches(target) && !ancestors[callee].IsCommon();
    });
  };
  return std::ranges::count_if(std::array<size_t, 2>{0, 1}, reached_alone) >= static_cast<int>(distinct);
}

}  // namespace

Paths::Paths(const CallGraph& graph, bool with_possible_calls)
    : callees(CalleeLinks(graph, with_possible_calls ? AnyCall : CallInSource)),
      callers(Reversed(callees)),
      main(strategy::FindMain(graph)) {}

std::vector<uint32_t> CallDepths(const Paths& paths, const FunctionSet& set) {
  return Distances(paths.callees, Roots(paths, set), set);
}

FunctionSet Coarse(const Paths& paths, const FunctionSet& set, const FunctionSet& keep) {
  const FunctionSet roots = Roots(paths, FunctionSet(set.size(), true));
  const FunctionSet reached = Reach(paths.callees, roots);
  const auto has_one_caller = [&](GraphIndex function) {
    return !roots[function] && paths.callers[function].size() == 1;
  };
  return Where(set.size(), [&](GraphIndex function) {
    if (!set[function] || !reached[function]) return false;
    if (keep[function] || !has_one_caller(function)) return true;
    const GraphIndex caller = paths.callers[function].front();
    return !set[caller] && !has_one_caller(caller);
  });
}

FunctionSet CommonCallers(const Paths& paths, const FunctionSet& first, const FunctionSet& second,
                          double max_distance, Distinct distinct) {
  const size_t functions = first.size();
  if (std::ranges::count(first, true) == 0 || std::ranges::count(second, true) == 0)
    return FunctionSet(functions);
  const Condensation cycles = Condense(paths.callees);
  std::vector<Ancestor> ancestors(cycles.arcs.size());
  for (GraphIndex function = 0; function < functions; ++function) {
    const uint32_t vertex = cycles.component_of[function];
    if (first[function]) ancestors[vertex].partings_below[0] = 0;
    if (second[function]) ancestors[vertex].partings_below[1] = 0;
    if (first[function] || second[function]) ancestors[vertex].gate = vertex;
  }
  for (uint32_t vertex = 0; vertex < ancestors.size(); ++vertex)
    LearnFromCallees(vertex, cycles.arcs[vertex], ancestors);

  const FunctionSet partings = Where(ancestors.size(), [&](uint32_t vertex) {
    return ancestors[vertex].parts && std::ranges::max(ancestors[vertex].partings_below) <= max_distance &&
           IsDistinct(cycles.arcs[vertex], ancestors, distinct);
  });
  const FunctionSet on_paths =
      Reach(cycles.arcs, partings,
            Where(ancestors.size(), [&](uint32_t vertex) { return ancestors[vertex].gate != kUnreached; }));
  return Where(functions, [&](GraphIndex function) {
    return first[function] || second[function] || on_paths[cycles.component_of[function]];
  });
}

}  // namespace flip::analysis::query
