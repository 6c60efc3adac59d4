// The selectors that look at the shape of the graph.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/graph/adjacency.h"
#include "analysis/strategy/function_sets.h"

namespace flip::analysis::query {

struct Paths {
  Paths(const CallGraph& graph, bool with_possible_calls);

  Adjacency callees;
  Adjacency callers;
  std::optional<GraphIndex> main;  // A root even in a binary, where start-up code calls it.
};

// The fewest calls within `set` from a function that has no caller there; else kUnreached.
std::vector<uint32_t> CallDepths(const Paths& paths, const FunctionSet& set);

FunctionSet Coarse(const Paths& paths, const FunctionSet& set, const FunctionSet& keep);

// How many of the two targets a common caller must reach through a callee that misses the other one.
enum class Distinct { kNone = 0, kOne = 1, kBoth = 2 };

// Both targets, and the paths to them from where those paths part. A parting counts if at most `max_distance`
// others lie between it and each target.
FunctionSet CommonCallers(const Paths& paths, const FunctionSet& first, const FunctionSet& second,
                          double max_distance, Distinct distinct);

}  // namespace flip::analysis::query
