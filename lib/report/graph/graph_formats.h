// A call graph, written out.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/graph/call_graph.h"

namespace flip::report {

void WriteGraphSummary(const analysis::CallGraph& graph, std::ostream& out);
void WriteDot(const analysis::CallGraph& graph, std::ostream& out);

enum class MetaCgVersion { k2, k4 };

// What MetaCG's JSON has no field for goes under the key `flip`.
void WriteMetaCg(const analysis::CallGraph& graph, MetaCgVersion version, const std::string& flip_version,
                 std::ostream& out);

}  // namespace flip::report
