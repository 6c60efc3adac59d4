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
};

// Both come in order of function id. A function at the top of a thread has no edge for that.
std::vector<Edge> CallersOf(const Profile& profile, FunctionId function);
std::vector<Edge> CalleesOf(const Profile& profile, FunctionId function);

// Each caller with each of its callees, in order of their ids. It takes one pass over the tree.
std::vector<std::pair<FunctionId, Edge>> AllEdges(const Profile& profile);

}  // namespace flip::analysis
