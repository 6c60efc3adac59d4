#pragma once

#include <cstdint>
#include <vector>

#include "analysis/graph/call_graph.h"

namespace flip::analysis::strategy {

// For each function, the statements of the instrumentable functions that its likely calls can reach, itself
// included and each counted once.
std::vector<uint64_t> InclusiveStatements(const CallGraph& graph);

}  // namespace flip::analysis::strategy
