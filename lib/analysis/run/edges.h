// The callers and callees of one function, summed over the call tree.
#pragma once

#include <utility>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

// The figures are the callee's, in its calls from the caller.
struct Edge {
  FunctionId neighbour = kRootFunction;
  Figures figures;
  // In a recursion one moment lies below several edges of a function. These give it to one: among the edges
  // into the callee to the outermost, and among those out of the caller to the innermost.
  uint64_t of_callee_ns = 0;
  uint64_t of_caller_ns = 0;
  bool is_recursive = false;  // All its calls lie within another call of the callee.
};

// Both come in order of function id. A function at the top of a thread has no edge for that. Each moment
// counts once, so their total times add up to no more than the function's.
std::vector<Edge> CallersOf(const Profile& profile, FunctionId function);
std::vector<Edge> CalleesOf(const Profile& profile, FunctionId function);

// Each caller with each of its callees, in order of their ids. It takes one pass over the tree.
std::vector<std::pair<FunctionId, Edge>> AllEdges(const Profile& profile);

}  // namespace flip::analysis
