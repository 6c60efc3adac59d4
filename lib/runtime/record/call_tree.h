#pragma once

#include <cstdint>
#include <optional>

#include "format/records.h"
#include "runtime/record/table.h"

namespace flip::runtime {

using NodeIndex = uint32_t;

// A call path. Timed calls and samples both refer to nodes.
struct Node {
  uint64_t hash;
  Node* next;
  format::FunctionKey function;
  NodeIndex index;
  NodeIndex parent;
  NodeIndex context;  // Where its callees go: itself or, for a recursive call, the outer call.
  uint16_t depth;
  uint16_t distinct_functions;  // On the path to it.
  bool reentered;               // Its function has been called again below it.
  bool tail_called;             // A timed call has come by its parent's tail call.
  bool may_lack_tail_callers;   // Functions that ended in a tail call may be missing just above it.
  bool has_assumed_callers;     // A timed call was put there without a look at the stack.
};

// One thread's call paths. Only that thread changes it, and it neither locks nor uses the heap.
//
// A recursive call is folded into the outer call when no new function has joined the path in between. That
// bounds the depth, yet every path keeps its true set of functions, so total times stay exact. Where many
// functions call each other in any order, paths would still multiply without end. So past
// kMaxRecursiveNodes, new ones hang side by side under "unknown callers" at the top of their recursion. So do
// those past the greatest depth, below the last function that fits.
class CallTree {
 public:
  static constexpr NodeIndex kRoot = 0;
  static constexpr uint32_t kMaxRecursiveNodes = 1U << 15;

  // Returns false if there is no memory.
  bool Init();

  // Null if the tree is full.
  const Node* Child(NodeIndex caller, format::FunctionKey function);

  // The innermost call of `function` on the way to `path`, or null.
  [[nodiscard]] const Node* FindOnPath(NodeIndex path, format::FunctionKey function) const;

  // The node above the outermost "unknown callers" on the way to `path`, or else `path`. Tasks on stacks of
  // their own hang there, so that none seems to have called the one that ran before it.
  [[nodiscard]] NodeIndex CallerOfUnknown(NodeIndex path) const;

  // Whether the way to `path` has a tail call that only timing has seen for sure.
  [[nodiscard]] bool HasTailCall(NodeIndex path) const;
  // The caller that goes on when a call returns.
  [[nodiscard]] NodeIndex ReturnsTo(NodeIndex call) const;

  void NoteTailCalled(NodeIndex node) { nodes_[node].tail_called = true; }
  void NoteMayLackTailCallers(NodeIndex node) { nodes_[node].may_lack_tail_callers = true; }
  void NoteAssumedCallers(NodeIndex node) {
    nodes_[node].has_assumed_callers = nodes_[node].may_lack_tail_callers = true;
  }

  const Node& operator[](NodeIndex index) const { return nodes_[index]; }
  [[nodiscard]] uint32_t size() const { return nodes_.size(); }

 private:
  [[nodiscard]] const Node* Find(const Node& parent, format::FunctionKey function) const;
  const Node* FindOrAdd(const Node& parent, format::FunctionKey function, std::optional<NodeIndex> context);

  Table<Node> nodes_;
  uint32_t recursive_nodes_ = 0;
};

}  // namespace flip::runtime
