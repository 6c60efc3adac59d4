// What debug information and linkage add to a graph: source files, and what was inlined where.
#pragma once

#include <string>
#include <unordered_map>

#include "analysis/graph/binary/bodies.h"
#include "analysis/graph/call_graph.h"
#include "base/elf/source_locator.h"

namespace flip::analysis {

// The functions that are the same in every module, by symbol.
using SharedFunctions = std::unordered_map<std::string, GraphIndex>;

// The module's bodies are the graph's functions from `first` on. Functions that exist only inlined are
// appended to the graph, and entered in `shared`.
void AddSourceFacts(CallGraph& graph, GraphIndex first, const Bodies& bodies, SourceLocator& locator,
                    SharedFunctions& shared);

}  // namespace flip::analysis
