// A profile's call tree as other viewers need it, with every call of a function at one of its nodes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <utility>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::report {

// Only timed calls know their path. The others go to their function's node if it has just one, and otherwise
// to a node of their own below (unknown callers).
class CallTree {
 public:
  struct Node {
    analysis::FunctionId function = analysis::kRootFunction;
    analysis::NodeIndex parent = analysis::kRootNode;  // Lower than the node's own index.
    bool outermost = true;                             // No node above it has its function.
    analysis::Figures figures;
  };

  explicit CallTree(const analysis::Profile& profile);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Node& operator[](analysis::NodeIndex node) const { return nodes_[node]; }

  [[nodiscard]] std::optional<analysis::NodeIndex> Child(analysis::NodeIndex parent,
                                                         analysis::FunctionId function) const;
  [[nodiscard]] std::optional<analysis::NodeIndex> NodeOfUntimedCalls(analysis::FunctionId function) const {
    return untimed_[function];
  }

  // From the outermost function to the node's own. Empty for the root.
  [[nodiscard]] std::vector<analysis::FunctionId> PathTo(analysis::NodeIndex node) const;

 private:
  analysis::NodeIndex Intern(analysis::NodeIndex parent, analysis::FunctionId function);

  std::vector<Node> nodes_;
  absl::flat_hash_map<std::pair<analysis::NodeIndex, analysis::FunctionId>, analysis::NodeIndex> children_;
  std::vector<std::optional<analysis::NodeIndex>> untimed_;  // By function.
};

}  // namespace flip::report
