// The callers and callees of one function, summed over the call tree.
#pragma once

#include <vector>

#include "analysis/profile.h"

namespace flip::analysis {

// The figures are the callee's, in its calls from the caller.
struct Edge {
  FunctionId neighbour = kRootFunction;
  Figures figures;
};

// Both come in order of function id. A function at the top of a thread has no edge for that.
std::vector<Edge> CallersOf(const Profile& profile, FunctionId function);
std::vector<Edge> CalleesOf(const Profile& profile, FunctionId function);

}  // namespace flip::analysis
