// CaPI's selection language, with selectors on calls and time.
#pragma once

#include <string>
#include <string_view>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/observations.h"

namespace flip::analysis {

// `origin` is the file that holds `text`, or the flag that gave it. Throws Error, with the line and column.
FunctionSet EvaluateQuery(std::string_view text, const std::string& origin, const CallGraph& graph,
                          const Observations& observations);

}  // namespace flip::analysis
