// Parts of a call graph, small enough to look at.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/graph/call_graph.h"

namespace flip::analysis {

// See NameQuery. Throws Error if there is none.
std::vector<GraphIndex> GraphFunctionsNamed(const CallGraph& graph, const std::string& name);

// Flags `centres`, their callers up to `depth` calls away, and their callees likewise.
std::vector<bool> Neighbourhood(const CallGraph& graph, const std::vector<GraphIndex>& centres,
                                uint32_t depth);

// Leaves the flagged functions and the calls between them.
void KeepFunctions(CallGraph& graph, const std::vector<bool>& kept);

// Clears a flag on every call, and drops the calls that had no other.
void DropCalls(CallGraph& graph, bool GraphCall::* kind);

}  // namespace flip::analysis
