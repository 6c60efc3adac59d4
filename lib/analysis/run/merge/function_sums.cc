#include "analysis/run/merge/function_sums.h"

#include <algorithm>

namespace flip::analysis {

FunctionSums::Sum& FunctionSums::SumOf(FunctionId id) {
  if (id >= slots_.size()) slots_.resize(id + 1);
  if (slots_[id] == 0) {
    sums_.push_back({.figures = {.function = id}});
    slots_[id] = sums_.size();
  }
  return sums_[slots_[id] - 1];
}

void FunctionSums::Add(const format::Thread& thread, const ThreadTree& tree, LocalFunctions& functions) {
  std::vector<uint64_t> self_ns(tree.nodes.size());
  for (const Share& share : tree.shares) AddSaturating(self_ns[share.to], share.amounts.self_ns);
  std::vector<uint64_t> total_ns = self_ns;
  const std::vector<bool> outermost = tree.Outermost();
  for (NodeIndex i = tree.nodes.size() - 1; i > kRootNode; --i) {
    const ThreadNode& node = tree.nodes[i];
    AddSaturating(total_ns[node.parent], total_ns[i]);
    if (node.function == kUnknownCallers) continue;
    Sum& sum = SumOf(node.function);
    AddSaturating(sum.timed_calls, node.timed_calls);
    AddSaturating(sum.figures.self_ns, self_ns[i]);
    if (outermost[i]) AddSaturating(sum.figures.total_ns, total_ns[i]);
  }
  for (const format::CountRecord& count : thread.counts) {
    const LocalFunction function = functions[count.function];
    if (function.has_sleds && function.id >= kFirstRealFunction) {
      AddSaturating(SumOf(function.id).figures.calls, count.calls);
    }
  }
}

std::vector<LocalFigures> FunctionSums::Take() {
  std::vector<LocalFigures> functions;
  functions.reserve(sums_.size());
  for (Sum& sum : sums_) {
    // A snapshot reads counts and timings at different moments, so either may be slightly ahead.
    sum.figures.calls = std::max(sum.figures.calls, sum.timed_calls);
    functions.push_back(sum.figures);
    slots_[sum.figures.function] = 0;
  }
  sums_.clear();
  return functions;
}

}  // namespace flip::analysis
