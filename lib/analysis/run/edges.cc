#include "analysis/run/edges.h"

#include <cmath>
#include <map>

namespace flip::analysis {
namespace {

struct EdgeSum {
  Figures figures;
  NodeIndex outermost_end = 0;  // Nodes before this one lie inside a call that is already in the total.
  uint32_t nodes = 0;
  bool may_lack_callers = false;
  Calls at_most{0, Calls::Kind::kAtMost};  // Unknown unless each node has such a bound.
  bool is_recursive = true;
  Amounts
      self_below{};  // The callee's own, in its outermost calls by this edge and in the calls within them.
  uint64_t of_callee_ns = 0;
  uint64_t of_caller_ns = 0;
};

// A call that has not ended at some point of the walk through the tree.
struct OpenEdge {
  NodeIndex end = 0;
  EdgeSum* sum = nullptr;  // Null at the top of a thread.
};

Basis Combine(Basis a, Basis b) { return a == b ? a : Basis::kMixed; }

uint64_t CombineErrors(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(std::min(std::hypot(static_cast<double>(a), static_cast<double>(b)), 1.8e19));
}

void AddNode(const Node& node, NodeIndex index, EdgeSum& sum) {
  Figures& figures = sum.figures;
  sum.may_lack_callers = sum.may_lack_callers || node.may_lack_callers;
  AddSaturating(sum.at_most.count, node.figures.calls.count);
  if (node.figures.calls.kind < Calls::Kind::kAtMost) sum.at_most.kind = Calls::Kind::kUnknown;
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
  if (node.figures.total_is_complete == false) figures.total_is_complete = false;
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
  if (sum.may_lack_callers) {
    figures.calls = sum.at_most.kind == Calls::Kind::kAtMost ? sum.at_most : Calls{};
  } else if (sum.nodes == callee_nodes && figures.calls.kind != Calls::Kind::kExact) {
    figures.calls = callee.figures.calls.IfNoneCameFromElsewhere(figures.timed_calls);
  }
  return figures;
}

using EdgeSums = std::map<std::pair<FunctionId, FunctionId>, EdgeSum>;

// Calls `visit(caller, edge, sum)` for those edges for whose caller and callee `wanted` holds.
template <typename Test, typename Visit>
void ForEachEdge(const Profile& profile, Test wanted, Visit visit) {
  EdgeSums sums;
  std::vector<uint32_t> node_counts(profile.functions.size());
  std::vector<OpenEdge> outermost(profile.functions.size());            // By callee.
  std::vector<std::vector<OpenEdge>> nested(profile.functions.size());  // By caller.
  for (NodeIndex i = 1; i < profile.nodes.size(); ++i) {
    const Node& node = profile.nodes[i];
    ++node_counts[node.function];
    const FunctionId caller = profile.nodes[node.parent].function;
    if (!wanted(caller, node.function)) continue;
    EdgeSum* sum = caller != kRootFunction ? &sums[{caller, node.function}] : nullptr;
    OpenEdge& outer = outermost[node.function];
    const bool is_outermost = i >= outer.end;
    if (is_outermost) outer = {node.end, sum};
    if (outer.sum != nullptr) outer.sum->self_below.Add(node.figures);
    if (sum == nullptr) continue;
    AddNode(node, i, *sum);
    if (is_outermost) {
      sum->is_recursive = false;
      sum->of_callee_ns += node.figures.total_ns;
    }
    std::vector<OpenEdge>& open = nested[caller];
    while (!open.empty() && i >= open.back().end) open.pop_back();
    if (!open.empty()) open.back().sum->of_caller_ns -= node.figures.total_ns;
    sum->of_caller_ns += node.figures.total_ns;
    open.push_back({node.end, sum});
  }
  for (const auto& [ends, sum] : sums) {
    const auto [caller, callee] = ends;
    visit(caller,
          Edge{callee, Conclude(sum, profile.functions[callee], node_counts[callee]), sum.of_callee_ns,
               sum.of_caller_ns, sum.is_recursive},
          sum);
  }
}

}  // namespace

std::vector<Edge> CallersOf(const Profile& profile, FunctionId function) {
  std::vector<Edge> edges;
  const auto add = [&](FunctionId caller, Edge edge, const EdgeSum& sum) {
    edge.neighbour = caller;
    Figures& figures = edge.figures;
    if (figures.self_ns != sum.self_below.self_ns) {
      const Figures& whole = profile.functions[function].figures;
      figures.self_time = whole.self_time;
      figures.self_error_ns = edge.is_recursive ? 0 : whole.self_error_ns;
    }
    const uint64_t timed_calls = figures.timed_calls;
    static_cast<Amounts&>(figures) = sum.self_below;
    figures.timed_calls = timed_calls;
    figures.total_ns = edge.of_callee_ns;
    if (edge.is_recursive) figures.total_error_ns = 0;
    edges.push_back(edge);
  };
  ForEachEdge(profile, [&](FunctionId, FunctionId to) { return to == function; }, add);
  return edges;
}

std::vector<Edge> CalleesOf(const Profile& profile, FunctionId function) {
  std::vector<Edge> edges;
  const auto add = [&](FunctionId, Edge edge, const EdgeSum&) {
    edge.figures.total_ns = edge.of_caller_ns;
    edges.push_back(edge);
  };
  ForEachEdge(profile, [&](FunctionId from, FunctionId) { return from == function; }, add);
  return edges;
}

std::vector<std::pair<FunctionId, Edge>> AllEdges(const Profile& profile) {
  std::vector<std::pair<FunctionId, Edge>> edges;
  ForEachEdge(
      profile, [](FunctionId, FunctionId) { return true; },
      [&](FunctionId caller, const Edge& edge, const EdgeSum&) { edges.emplace_back(caller, edge); });
  return edges;
}

}  // namespace flip::analysis
