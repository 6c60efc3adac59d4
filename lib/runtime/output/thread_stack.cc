#include "runtime/output/thread_stack.h"

#include <algorithm>

#include "runtime/watch/task_files.h"

namespace flip::runtime {
namespace {

size_t WritePath(const CallTree& tree, NodeIndex index, StackBuffer& buffer) {
  const size_t depth = tree[index].depth;
  for (const Node* node = &tree[index]; node->depth > 0; node = &tree[node->parent]) {
    buffer[node->depth - 1] = node->function;
  }
  return depth;
}

}  // namespace

std::span<const FunctionKey> RecordedStack(const ThreadState& thread, StackBuffer& buffer) {
  return std::span(buffer).first(WritePath(thread.recorder.tree(), thread.samples.latest_node(), buffer));
}

std::span<const FunctionKey> CurrentStack(const ThreadState& thread, Unwinder& unwinder, StackBuffer& buffer,
                                          bool record_is_stale) {
  const std::span<const FunctionKey> recorded =
      record_is_stale ? std::span<const FunctionKey>() : RecordedStack(thread, buffer);
  const KernelCallOf call(thread.tid);
  if (call.state != KernelCallOf::State::kBlocked) return recorded;
  const Stack stack = unwinder.Walk({.registers = call.registers, .lacks_fp = true, .own_stack = {}});
  if (stack.frames.empty()) return recorded;

  // The kernel does not tell the frame pointer, so the walk may end early. What was recorded gives the rest.
  size_t size = 0;
  if (!stack.complete()) {
    size = std::ranges::find(recorded, stack.frames.back().function) - recorded.begin();
    if (size == recorded.size()) {
      size = record_is_stale ? 0 : WritePath(thread.recorder.tree(), thread.recorder.current().node, buffer);
      if (size < buffer.size()) buffer[size++] = FunctionKey::kUnknownCallers;
    }
  }
  for (size_t i = stack.frames.size(); i > 0 && size < buffer.size(); --i)
    buffer[size++] = stack.frames[i - 1].function;
  return std::span(buffer).first(size);
}

}  // namespace flip::runtime
