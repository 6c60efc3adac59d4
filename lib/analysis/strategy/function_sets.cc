#include "analysis/strategy/function_sets.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace flip::analysis::strategy {

std::optional<GraphIndex> FindMain(const CallGraph& graph) {
  std::optional<GraphIndex> found;
  // A launcher or a library may have a `main` too.
  const auto rank = [](const GraphFunction& function) {
    return std::pair(function.has_sleds, function.has_body);
  };
  for (GraphIndex index = 0; index < graph.functions.size(); ++index) {
    const GraphFunction& function = graph.functions[index];
    if (function.symbol != "main" && std::ranges::count(function.aliases, "main") == 0) continue;
    if (!found || rank(function) > rank(graph.functions[*found])) found = index;
  }
  return found;
}

GraphIndex RequireMain(const CallGraph& graph) {
  if (const std::optional<GraphIndex> found = FindMain(graph)) return *found;
  throw Error(
      "the call graph has no function `main`, where PIRA's strategies start; use the whole program, and do "
      "not strip it");
}

FunctionSet Instrumentable(const CallGraph& graph) {
  const bool any_sleds = std::ranges::any_of(graph.functions, &GraphFunction::has_sleds);
  return Where(graph.functions.size(), [&](GraphIndex index) {
    return any_sleds ? graph.functions[index].has_sleds : graph.functions[index].has_body;
  });
}

FunctionSet Union(FunctionSet left, const FunctionSet& right) {
  for (size_t index = 0; index < left.size(); ++index) left[index] = left[index] || right[index];
  return left;
}

FunctionSet Intersection(FunctionSet left, const FunctionSet& right) {
  for (size_t index = 0; index < left.size(); ++index) left[index] = left[index] && right[index];
  return left;
}

FunctionSet Difference(FunctionSet left, const FunctionSet& right) {
  for (size_t index = 0; index < left.size(); ++index) left[index] = left[index] && !right[index];
  return left;
}

}  // namespace flip::analysis::strategy
