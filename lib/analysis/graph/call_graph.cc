#include "analysis/graph/call_graph.h"

#include <algorithm>

namespace flip::analysis {

void MergeCalls(std::vector<GraphCall>& calls) {
  std::ranges::sort(calls, {}, &GraphCall::callee);
  size_t kept = 0;
  for (const GraphCall call : calls) {
    if (kept == 0 || calls[kept - 1].callee != call.callee) {
      calls[kept++] = call;
      continue;
    }
    for (const CallKind& kind : kCallKinds) calls[kept - 1].*kind.flag |= call.*kind.flag;
  }
  calls.resize(kept);
  calls.shrink_to_fit();
}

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
