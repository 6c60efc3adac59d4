// A call graph in MetaCG's JSON. What that has no field for goes under the key `flip`.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/graph/call_graph.h"

namespace flip::report {

enum class MetaCgVersion { k2, k4 };

void WriteMetaCg(const analysis::CallGraph& graph, MetaCgVersion version, const std::string& flip_version,
                 std::ostream& out);

}  // namespace flip::report
