// Sets of the functions of a call graph.
#pragma once

#include <optional>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/observations.h"

namespace flip::analysis::strategy {

std::optional<GraphIndex> FindMain(const CallGraph& graph);
GraphIndex RequireMain(const CallGraph& graph);  // Throws Error.

// The functions with sleds, or those with a body if none has sleds.
FunctionSet Instrumentable(const CallGraph& graph);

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
