#include "analysis/run/edges.h"

#include <cmath>
#include <map>

namespace flip::analysis {
namespace {

struct EdgeSum {
  Figures figures;
  NodeIndex outermost_end = 0;  // Nodes before this one lie inside a call that is already in the total.
  uint32_t nodes = 0;
};

Basis Combine(Basis a, Basis b) { return a == b ? a : Basis::kMixed; }

uint64_t CombineErrors(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(std::min(std::hypot(static_cast<double>(a), static_cast<double>(b)), 1.8e19));
}

void AddNode(const Node& node, NodeIndex index, EdgeSum& sum) {
  Figures& figures = sum.figures;
  if (sum.nodes++ == 0) {
    figures = node.figures;
    sum.outermost_end = node.end;
    return;
  }
  AddSaturating(figures.calls.count, node.figures.calls.count);
  if (figures.calls.kind != node.figures.calls.kind || figures.calls.kind == Calls::Kind::kAtMost) {
    figures.calls = {figures.timed_calls + node.figures.timed_calls, Calls::Kind::kAtLeast};
  }
  figures.Add(node.figures);
  figures.time = Combine(figures.time, node.figures.time);
  figures.self_time = Combine(figures.self_time, node.figures.self_time);
  figures.is_split = figures.is_split && node.figures.is_split;
  figures.self_error_ns = CombineErrors(figures.self_error_ns, node.figures.self_error_ns);
  if (index >= sum.outermost_end) {
    figures.total_error_ns = CombineErrors(figures.total_error_ns, node.figures.total_error_ns);
    figures.total_ns += node.figures.total_ns;
    sum.outermost_end = node.end;
  }
}

// `callee_nodes` is the number of the callee's nodes in the whole tree.
Figures Conclude(const EdgeSum& sum, const Function& callee, uint32_t callee_nodes) {
  Figures figures = sum.figures;
  if (sum.nodes == callee_nodes && figures.calls.kind != Calls::Kind::kExact) {
    figures.calls = callee.figures.calls.IfNoneCameFromElsewhere(figures.timed_calls);
  }
  return figures;
}

// Those for whose caller and callee `wanted` holds, each with its caller.
template <typename Test>
std::vector<std::pair<FunctionId, Edge>> EdgesWhere(const Profile& profile, Test wanted) {
  std::map<std::pair<FunctionId, FunctionId>, EdgeSum> sums;
  std::vector<uint32_t> node_counts(profile.functions.size());
  for (NodeIndex i = 1; i < profile.nodes.size(); ++i) {
    const Node& node = profile.nodes[i];
    ++node_counts[node.function];
    const FunctionId caller = profile.nodes[node.parent].function;
    if (caller != kRootFunction && wanted(caller, node.function))
      AddNode(node, i, sums[{caller, node.function}]);
  }

  std::vector<std::pair<FunctionId, Edge>> edges;
  edges.reserve(sums.size());
  for (const auto& [ends, sum] : sums) {
    const auto [caller, callee] = ends;
    edges.emplace_back(caller, Edge{callee, Conclude(sum, profile.functions[callee], node_counts[callee])});
  }
  return edges;
}

}  // namespace

std::vector<Edge> CallersOf(const Profile& profile, FunctionId function) {
  std::vector<Edge> edges;
  for (const auto& [caller, edge] :
       EdgesWhere(profile, [&](FunctionId, FunctionId to) { return to == function; }))
    edges.push_back({caller, edge.figures});
  return edges;
}

std::vector<Edge> CalleesOf(const Profile& profile, FunctionId function) {
  std::vector<Edge> edges;
  for (const auto& [caller, edge] :
       EdgesWhere(profile, [&](FunctionId from, FunctionId) { return from == function; }))
    edges.push_back(edge);
  return edges;
}

std::vector<std::pair<FunctionId, Edge>> AllEdges(const Profile& profile) {
  return EdgesWhere(profile, [](FunctionId, FunctionId) { return true; });
}

}  // namespace flip::analysis
