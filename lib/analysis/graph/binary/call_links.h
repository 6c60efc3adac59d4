// The calls of some kinds in a call graph, as a graph to walk.
#pragma once

#include "analysis/graph/adjacency.h"
#include "analysis/graph/call_graph.h"

namespace flip::analysis {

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

Adjacency CalleeLinks(const CallGraph& graph, CallTest follow);

}  // namespace flip::analysis
