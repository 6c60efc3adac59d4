#include "analysis/run/merge/thread_tree.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <span>
#include <utility>

namespace flip::analysis {
namespace {

// What is known of one node record.
struct Survey {
  LocalFunction function;
  uint32_t parent = 0;           // A record. A region's is not the function of NVTX or Kokkos that began it,
  uint32_t outside_openers = 0;  // but the nearest record above that which is no such function.
  NodeIndex own = kRootNode;
  NodeIndex callees = kRootNode;  // The node that its callees hang under.
  bool has_figures = false;
  bool has_callees = false;  // With figures, at any depth.
  bool calls_libc_start = false;
  bool in_startup = false;  // So is every frame above it.
  bool in_mpi = false;      // It is an MPI call, or one of its internals.
  bool in_driver = false;   // The same for a GPU's driver.
  bool lost = false;        // It has unknown callers, and no function with sleds on the way from them.
};

// `surveys` holds the nodes before it.
Survey SurveyFunction(const LocalFunction function, uint32_t parent_record, std::span<const Survey> surveys) {
  Survey survey{.function = function, .parent = parent_record};
  if (IsRegion(function.role()) && surveys[parent_record].function.opens_ranges)
    survey.parent = surveys[parent_record].outside_openers;
  const Survey& parent = surveys[survey.parent];
  survey.outside_openers = parent.function.opens_ranges ? parent.outside_openers : survey.parent;
  if (parent.in_mpi && !function.has_sleds && (!function.role() || function.is_mpi()))
    survey.function.off = true;
  if (parent.in_driver && !function.has_sleds && !function.role()) survey.function.off = true;
  survey.in_mpi = survey.function.off ? parent.in_mpi : function.is_mpi();
  survey.in_driver = survey.function.off ? parent.in_driver : function.is_drivers;
  survey.lost = !function.has_sleds && (parent.lost || function.id == kUnknownCallers);
  return survey;
}

std::vector<Survey> SurveyFunctions(const format::Thread& thread, LocalFunctions& functions) {
  std::vector<Survey> surveys(thread.nodes.size());
  for (size_t i = 1; i < surveys.size(); ++i)
    surveys[i] = SurveyFunction(functions[thread.nodes[i].function], thread.nodes[i].parent, surveys);
  return surveys;
}

// If the unwinder got lost during a timed MPI call, the sample still belongs to that call.
void KeepStraySamples(std::span<const Survey> surveys, std::span<Share> shares) {
  for (Share& share : shares) {
    if (surveys[share.from].in_mpi && surveys[share.to].lost) share.to = share.from;
  }
}

void SurveyFigures(const format::Thread& thread, std::span<const Share> shares, std::span<Survey> surveys) {
  for (const format::TimingRecord& timing : thread.timings) {
    if (timing.calls > 0 || timing.self_ns > 0) surveys[timing.node].has_figures = true;
  }
  for (const format::MetricValueRecord& value : thread.metric_values) {
    if (value.value != 0) surveys[thread.timings[value.timing].node].has_figures = true;
  }
  for (const format::MetricSampleRecord& sample : thread.metric_samples)
    surveys[sample.node].has_figures = true;
  for (const Share& share : shares) surveys[share.to].has_figures = true;
  for (size_t i = surveys.size(); i-- > 1;) {
    const Survey& survey = surveys[i];
    if (!survey.has_figures && !survey.has_callees) continue;
    Survey& parent = surveys[survey.parent];
    parent.has_callees = true;
    if (survey.function.is_libc_start) parent.calls_libc_start = true;
  }
}

std::vector<ThreadNode> MakeNodes(const format::Thread& thread, std::span<Survey> surveys) {
  std::vector<ThreadNode> nodes(1);
  nodes.reserve(surveys.size());
  // Looks bring nodes of their own, which may repeat those of calls and samples.
  absl::flat_hash_map<std::pair<NodeIndex, FunctionId>, NodeIndex> known;
  if (!surveys.empty()) surveys[0].in_startup = true;
  for (size_t i = 1; i < surveys.size(); ++i) {
    Survey& survey = surveys[i];
    const Survey& parent = surveys[survey.parent];
    if (!survey.has_figures && !survey.has_callees) {
      survey.own = parent.has_callees ? parent.callees : parent.own;
      continue;
    }
    const LocalFunction& function = survey.function;
    survey.in_startup = parent.in_startup && function.IsStartup(survey.calls_libc_start);
    survey.own = survey.callees = parent.callees;
    if (function.off) continue;

    const bool keeps_figures = survey.has_figures && function.id != kUnknownCallers;
    const bool keeps_callees = survey.has_callees && !survey.in_startup;
    if (!keeps_figures && !keeps_callees) continue;
    NodeIndex index = nodes.size();
    if (!thread.blocked.empty())
      index = known.try_emplace({parent.callees, function.id}, index).first->second;
    if (keeps_figures) survey.own = index;
    if (keeps_callees) survey.callees = index;
    if (index < nodes.size()) continue;
    nodes.push_back({.function = function.id,
                     .parent = parent.callees,
                     .recursive = thread.nodes[i].recursive != 0,
                     .is_mpi = function.is_mpi()});
  }
  return nodes;
}

}  // namespace

ThreadTree BuildThreadTree(const format::Thread& thread, LocalFunctions& functions) {
  ThreadTree tree;
  tree.shares = ShareOutTime(thread);
  std::vector<Survey> surveys = SurveyFunctions(thread, functions);
  KeepStraySamples(surveys, tree.shares);
  SurveyFigures(thread, tree.shares, surveys);
  tree.nodes = MakeNodes(thread, surveys);

  tree.node_of_record.reserve(surveys.size());
  for (const Survey& survey : surveys) {
    // Unknown callers are no function, so time that would stay with them is unattributed.
    tree.node_of_record.push_back(tree.nodes[survey.own].function == kUnknownCallers ? kRootNode
                                                                                     : survey.own);
  }
  for (Share& share : tree.shares) {
    share.from = tree.node_of_record[share.from];
    share.to = tree.node_of_record[share.to];
  }
  for (const format::TimingRecord& timing : thread.timings) {
    const Survey& survey = surveys[timing.node];
    if (timing.calls == 0 && timing.self_ns <= 0) continue;
    if (survey.function.id < kFirstRealFunction || survey.function.off) continue;
    tree.nodes[survey.own].timed = true;
    AddSaturating(tree.nodes[survey.own].timed_calls, timing.calls);
  }
  return tree;
}

ThreadTree MappedProcess::TreeOf(const format::Thread& thread) const {
  ThreadTree tree = BuildThreadTree(thread, functions);
  if (file.restraint.has_no_times != 0) tree.shares.clear();
  // A helper's sleep would outweigh the program in every share.
  if (AsHelper(file, thread)) {
    std::erase_if(tree.shares, [](const Share& share) {
      return share.kind != Share::Kind::kAwake || (share.to == kRootNode && share.amounts.samples == 0);
    });
  }
  return tree;
}

std::vector<FunctionId> MappedProcess::ShownPath(std::span<const format::FunctionKey> frames) const {
  std::vector<Survey> surveys(1);
  for (const format::FunctionKey frame : frames) {
    surveys.push_back(SurveyFunction(functions[frame], surveys.size() - 1, surveys));
    surveys[surveys.back().parent].calls_libc_start = surveys.back().function.is_libc_start;
  }
  size_t last_of_startup = 0;
  while (last_of_startup + 2 < surveys.size() &&
         surveys[last_of_startup + 1].function.IsStartup(surveys[last_of_startup + 1].calls_libc_start))
    ++last_of_startup;
  std::vector<FunctionId> path;
  for (size_t at = frames.size(); at > last_of_startup; at = surveys[at].parent) {
    if (!surveys[at].function.off) path.push_back(surveys[at].function.id);
  }
  std::ranges::reverse(path);
  return path;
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
