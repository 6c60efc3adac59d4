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
    GraphCall& merged = calls[kept - 1];
    merged.direct |= call.direct;
    merged.tail |= call.tail;
    merged.possible |= call.possible;
    merged.observed |= call.observed;
    merged.inlined |= call.inlined;
  }
  calls.resize(kept);
  calls.shrink_to_fit();
}

void SortAndDropRepeats(std::vector<GraphIndex>& functions) {
  std::ranges::sort(functions);
  functions.erase(std::ranges::unique(functions).begin(), functions.end());
}

}  // namespace flip::analysis
