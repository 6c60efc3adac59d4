// A call graph for Graphviz.
#pragma once

#include <iosfwd>

#include "analysis/graph/call_graph.h"

namespace flip::report {

void WriteDot(const analysis::CallGraph& graph, std::ostream& out);

}  // namespace flip::report
