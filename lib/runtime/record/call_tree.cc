#include "runtime/record/call_tree.h"

#include <algorithm>

namespace flip::runtime {

using format::FunctionKey;

namespace {

// Neighbouring functions under one parent get neighbouring buckets, which spares a large tree cache misses.
uint64_t HashOf(const Node& parent, FunctionKey function) {
  constexpr uint64_t kBlockBits = 0xffffffe0;
  constexpr uint64_t kBlockBytes = 32;
  const auto key = static_cast<uint64_t>(function);
  return PairKey(parent.index, (key & kBlockBits) / kBlockBytes + Scatter(key & ~kBlockBits));
}

}  // namespace

bool CallTree::Init() {
  Node root{};
  root.function = FunctionKey::kRoot;
  return nodes_.Add(root) != nullptr;
}

const Node* CallTree::Child(NodeIndex caller, FunctionKey function) {
  const Node& parent = nodes_[nodes_[caller].context];
  if (const Node* known = Find(parent, function)) return known;

  Node* outer_call = nullptr;
  const Node* top_of_recursion = nullptr;
  for (Node* node = &nodes_[parent.index]; node->index != kRoot; node = &nodes_[node->parent]) {
    if (outer_call == nullptr && node->function == function) (outer_call = node)->reentered = true;
    if (node->reentered) top_of_recursion = node;
  }
  const bool too_deep = parent.depth >= format::kMaxDepth - 2;
  if (too_deep || (top_of_recursion != nullptr && ++recursive_nodes_ > kMaxRecursiveNodes)) {
    recursive_nodes_ = std::min(recursive_nodes_, kMaxRecursiveNodes);
    const Node* above = too_deep ? &parent : top_of_recursion;
    while (above->depth > format::kMaxDepth - 2) above = &nodes_[above->parent];
    const Node* unknown = FindOrAdd(*above, FunctionKey::kUnknownCallers, {});
    return unknown != nullptr ? FindOrAdd(*unknown, function, unknown->index) : nullptr;
  }

  const bool folds = outer_call != nullptr && outer_call->distinct_functions == parent.distinct_functions;
  const Node* child = FindOrAdd(parent, function, folds ? std::optional(outer_call->index) : std::nullopt);
  if (child != nullptr && outer_call == nullptr) ++nodes_[child->index].distinct_functions;
  return child;
}

const Node* CallTree::FindOnPath(NodeIndex path, FunctionKey function) const {
  for (const Node* node = &nodes_[path]; node->index != kRoot; node = &nodes_[node->parent]) {
    if (node->function == function) return node;
  }
  return nullptr;
}

bool CallTree::HasTailCall(NodeIndex path) const {
  while (path != kRoot && !nodes_[path].tail_called) path = nodes_[path].parent;
  return path != kRoot;
}

NodeIndex CallTree::ReturnsTo(NodeIndex call) const {
  while (nodes_[call].tail_called) call = nodes_[call].parent;
  return nodes_[call].parent;
}

NodeIndex CallTree::CallerOfUnknown(NodeIndex path) const {
  for (const Node* node = &nodes_[path]; node->index != kRoot; node = &nodes_[node->parent]) {
    if (node->function == FunctionKey::kUnknownCallers) path = node->parent;
  }
  return path;
}

const Node* CallTree::Find(const Node& parent, FunctionKey function) const {
  return nodes_.Find(HashOf(parent, function), [&](const Node& node) { return node.function == function; });
}

const Node* CallTree::FindOrAdd(const Node& parent, FunctionKey function, std::optional<NodeIndex> context) {
  if (const Node* known = Find(parent, function)) return known;
  return nodes_.Add({.hash = HashOf(parent, function),
                     .next = nullptr,
                     .function = function,
                     .index = size(),
                     .parent = parent.index,
                     .context = context.value_or(size()),
                     .depth = static_cast<uint16_t>(parent.depth + 1),
                     .distinct_functions = parent.distinct_functions,
                     .reentered = false,
                     .tail_called = false,
                     .may_lack_tail_callers = false,
                     .has_assumed_callers = false});
}

}  // namespace flip::runtime
