// Walking a call graph. Nothing here recurses, so a path may be of any length.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/observations.h"

namespace flip::analysis::strategy {

// For each node, the nodes one step away.
using Links = std::vector<std::vector<GraphIndex>>;

using CallTest = bool (*)(const GraphFunction& caller, const GraphCall& call);

inline bool AnyCall(const GraphFunction& /*caller*/, const GraphCall& /*call*/) { return true; }
inline bool CertainCall(const GraphFunction& /*caller*/, const GraphCall& call) {
  return call.direct || call.tail || call.observed;
}
inline bool TailCall(const GraphFunction& caller, const GraphCall& call) {
  return call.tail || (call.possible && caller.has_indirect_tail_calls);
}
// A compiler knows types, so its possible calls are few. Those from a binary can join everything to
// everything.
inline bool LikelyCall(const GraphFunction& caller, const GraphCall& call) {
  return !caller.module || CertainCall(caller, call);
}

Links CalleeLinks(const CallGraph& graph, CallTest follow);
Links Reversed(const Links& links);

inline constexpr uint32_t kUnreached = std::numeric_limits<uint32_t>::max();

// The fewest steps from any of `starts`, over nodes of `within` only.
std::vector<uint32_t> Distances(const Links& links, const FunctionSet& starts, const FunctionSet& within);

// `starts`, and all that they lead to.
FunctionSet Reach(const Links& links, const FunctionSet& starts, const FunctionSet& within);
FunctionSet Reach(const Links& links, const FunctionSet& starts);

// The graph with each cycle drawn together into one node. Links lead from higher numbers to lower ones.
struct Condensation {
  std::vector<uint32_t> component_of;
  Links links;
};
Condensation Condense(const Links& links);

std::optional<GraphIndex> FindMain(const CallGraph& graph);
GraphIndex RequireMain(const CallGraph& graph);  // Throws Error.

// The functions with sleds, or those with a body if none has sleds.
FunctionSet Instrumentable(const CallGraph& graph);

FunctionSet Only(GraphIndex function, size_t functions);
FunctionSet Union(FunctionSet left, const FunctionSet& right);
FunctionSet Intersection(FunctionSet left, const FunctionSet& right);
FunctionSet Difference(FunctionSet left, const FunctionSet& right);

template <typename Test>
FunctionSet Where(size_t functions, Test holds) {
  FunctionSet set(functions);
  for (GraphIndex index = 0; index < functions; ++index) set[index] = holds(index);
  return set;
}

}  // namespace flip::analysis::strategy
