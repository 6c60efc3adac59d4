#include "report/export/call_tree.h"

#include <algorithm>

namespace flip::report {

using analysis::Calls;
using analysis::FunctionId;
using analysis::kRootNode;
using analysis::NodeIndex;

CallTree::CallTree(const analysis::Profile& profile) : untimed_(profile.functions.size()) {
  struct Presence {
    uint32_t nodes = 0;
    NodeIndex last = kRootNode;
    NodeIndex outermost_end = 0;
    uint64_t calls = 0;
  };
  std::vector<Presence> presences(profile.functions.size());
  nodes_.reserve(profile.nodes.size());
  for (NodeIndex i = 0; i < profile.nodes.size(); ++i) {
    const analysis::Node& node = profile.nodes[i];
    Presence& presence = presences[node.function];
    nodes_.push_back({node.function, node.parent, i >= presence.outermost_end, node.figures});
    if (i != kRootNode) children_[{node.parent, node.function}] = i;
    ++presence.nodes;
    presence.last = i;
    presence.outermost_end = std::max(presence.outermost_end, node.end);
    analysis::AddSaturating(presence.calls, node.figures.calls.count);
  }

  for (FunctionId id = analysis::kFirstRealFunction; id < presences.size(); ++id) {
    const Calls all = profile.functions[id].figures.calls;
    const Presence& presence = presences[id];
    if (all.count <= presence.calls) {
      if (presence.nodes == 1) untimed_[id] = presence.last;
      continue;
    }
    untimed_[id] = Intern(Intern(kRootNode, analysis::kUnknownCallers), id);
    Calls& calls = nodes_[*untimed_[id]].figures.calls;
    calls = {calls.count + (all.count - presence.calls), all.kind};
  }
}

NodeIndex CallTree::Intern(NodeIndex parent, FunctionId function) {
  const auto [entry, is_new] = children_.try_emplace({parent, function}, nodes_.size());
  if (is_new) nodes_.push_back({.function = function, .parent = parent, .figures = {}});
  return entry->second;
}

std::optional<NodeIndex> CallTree::Child(NodeIndex parent, FunctionId function) const {
  const auto found = children_.find({parent, function});
  return found == children_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<FunctionId> CallTree::PathTo(NodeIndex node) const {
  std::vector<FunctionId> path;
  for (; node != kRootNode; node = nodes_[node].parent) path.push_back(nodes_[node].function);
  std::ranges::reverse(path);
  return path;
}

}  // namespace flip::report
