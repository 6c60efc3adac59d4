#include "analysis/run/merge/thread_tree.h"

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/run/merge/local_functions.h"

namespace flip::analysis {
namespace {

struct Position {
  LocalFunction function;
  NodeIndex own = kRootNode;
  NodeIndex callees = kRootNode;  // The node that its callees hang under.
  bool has_figures = false;
  bool has_callees = false;  // With figures, at any depth.
  bool calls_libc_start = false;
  bool in_startup = false;  // So is every frame above it.
  bool in_mpi = false;      // It is an MPI call, or one of its internals.
  bool lost = false;        // It has unknown callers, and no function with sleds on the way from them.
};

std::vector<Position> SurveyFunctions(const format::Thread& thread, LocalFunctions& functions) {
  std::vector<Position> positions(thread.nodes.size());
  for (size_t i = 1; i < positions.size(); ++i) {
    Position& position = positions[i];
    const Position& parent = positions[thread.nodes[i].parent];
    const LocalFunction function = position.function = functions[thread.nodes[i].function];
    if (parent.in_mpi && !function.has_sleds && (!function.role() || function.is_mpi()))
      position.function.off = true;
    position.in_mpi = position.function.off ? parent.in_mpi : function.is_mpi();
    position.lost = !function.has_sleds && (parent.lost || function.id == kUnknownCallers);
  }
  return positions;
}

// If the unwinder got lost during a timed MPI call, the sample still belongs to that call.
void KeepStraySamples(std::span<const Position> positions, std::span<Share> shares) {
  for (Share& share : shares) {
    if (positions[share.from].in_mpi && positions[share.to].lost) share.to = share.from;
  }
}

void SurveyFigures(const format::Thread& thread, std::span<const Share> shares,
                   std::span<Position> positions) {
  for (const format::TimingRecord& timing : thread.timings) {
    if (timing.calls > 0 || timing.self_ns > 0) positions[timing.node].has_figures = true;
  }
  for (const format::MetricValueRecord& value : thread.metric_values) {
    if (value.value != 0) positions[thread.timings[value.timing].node].has_figures = true;
  }
  for (const Share& share : shares) positions[share.to].has_figures = true;
  for (size_t i = positions.size(); i-- > 1;) {
    const Position& position = positions[i];
    if (!position.has_figures && !position.has_callees) continue;
    Position& parent = positions[thread.nodes[i].parent];
    parent.has_callees = true;
    if (position.function.is_libc_start) parent.calls_libc_start = true;
  }
}

std::vector<ThreadNode> MakeNodes(const format::Thread& thread, std::span<Position> positions) {
  std::vector<ThreadNode> nodes(1);
  nodes.reserve(positions.size());
  if (!positions.empty()) positions[0].in_startup = true;
  for (size_t i = 1; i < positions.size(); ++i) {
    Position& position = positions[i];
    if (!position.has_figures && !position.has_callees) continue;
    const Position& parent = positions[thread.nodes[i].parent];
    const LocalFunction& function = position.function;
    position.in_startup = parent.in_startup && function.IsStartup(position.calls_libc_start);
    position.own = position.callees = parent.callees;
    if (function.off) continue;

    const bool keeps_figures = position.has_figures && function.id != kUnknownCallers;
    const bool keeps_callees = position.has_callees && !position.in_startup;
    if (!keeps_figures && !keeps_callees) continue;
    if (keeps_figures) position.own = nodes.size();
    if (keeps_callees) position.callees = nodes.size();
    nodes.push_back({.function = function.id,
                     .parent = parent.callees,
                     .recursive = thread.nodes[i].recursive != 0,
                     .is_mpi = function.is_mpi(),
                     .is_mpi_setup = function.is_mpi_setup || nodes[parent.callees].is_mpi_setup});
  }
  return nodes;
}

}  // namespace

ThreadTree BuildThreadTree(const format::Thread& thread, LocalFunctions& functions) {
  ThreadTree tree;
  tree.shares = ShareOutTime(thread);
  std::vector<Position> positions = SurveyFunctions(thread, functions);
  KeepStraySamples(positions, tree.shares);
  SurveyFigures(thread, tree.shares, positions);
  tree.nodes = MakeNodes(thread, positions);

  tree.node_of_record.reserve(positions.size());
  for (const Position& position : positions) {
    // Unknown callers are no function, so time that would stay with them is unattributed.
    tree.node_of_record.push_back(tree.nodes[position.own].function == kUnknownCallers ? kRootNode
                                                                                       : position.own);
  }
  for (Share& share : tree.shares) {
    share.from = tree.node_of_record[share.from];
    share.to = tree.node_of_record[share.to];
  }
  for (const format::TimingRecord& timing : thread.timings) {
    const Position& position = positions[timing.node];
    if (timing.calls == 0 && timing.self_ns <= 0) continue;
    if (position.function.id < kFirstRealFunction || position.function.off) continue;
    tree.nodes[position.own].timed = true;
    AddSaturating(tree.nodes[position.own].timed_calls, timing.calls);
  }
  return tree;
}

void DropSleepOfMpiServiceThread(const format::ProcessFile& file, const format::Thread& thread,
                                 ThreadTree& tree) {
  if (!file.mpi || thread.record.tid == file.record.pid || !thread.counts.empty()) return;
  std::erase_if(tree.shares, [](const Share& share) { return share.to == kRootNode && share.samples == 0; });
}

std::vector<bool> ThreadTree::Outermost() const {
  std::vector<NodeIndex> first_child(nodes.size());
  std::vector<NodeIndex> next_sibling(nodes.size());
  for (NodeIndex i = 1; i < nodes.size(); ++i)
    next_sibling[i] = std::exchange(first_child[nodes[i].parent], i);

  std::vector<bool> outermost(nodes.size());
  std::vector<bool> is_open(std::ranges::max(nodes, {}, &ThreadNode::function).function + 1);
  for (NodeIndex at = first_child[kRootNode]; at != kRootNode;) {
    outermost[at] = !is_open[nodes[at].function];
    is_open[nodes[at].function] = true;
    if (first_child[at] != kRootNode) {
      at = first_child[at];
      continue;
    }
    for (; at != kRootNode; at = nodes[at].parent) {
      if (outermost[at]) is_open[nodes[at].function] = false;
      if (next_sibling[at] != kRootNode) break;
    }
    at = next_sibling[at];
  }
  return outermost;
}

}  // namespace flip::analysis
