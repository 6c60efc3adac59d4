#include "analysis/graph/binary/call_links.h"

namespace flip::analysis {

Adjacency CalleeLinks(const CallGraph& graph, CallTest follow) {
  std::vector<Arc> arcs;
  for (GraphIndex caller = 0; caller < graph.functions.size(); ++caller) {
    for (const GraphCall& call : graph.functions[caller].calls) {
      if (follow(graph.functions[caller], call)) arcs.emplace_back(caller, call.callee);
    }
  }
  return {graph.functions.size(), arcs};
}

}  // namespace flip::analysis
