#include "runtime/watch/places.h"

#include <algorithm>

#include "runtime/record/logical_stack.h"

namespace flip::runtime {
namespace {

// Its frames tell no more than the cause does, and the time is the caller's.
Stack WithoutLibc(Stack stack) {
  const auto own = std::ranges::find_if(stack.frames, [](const StackFrame& frame) {
    return format::IsMarker(frame.function) || !Modules()[format::ModuleOf(frame.function)]->is_system;
  });
  if (own != stack.frames.end() || !stack.complete()) stack.frames = {own, stack.frames.end()};
  return stack;
}

}  // namespace

Place* Places::Find(const ThreadState& thread, const KernelCallOf& call, uint64_t cpu_ns,
                    PlacesOfThread& list) {
  const Recorder& recorder = thread.recorder;
  // FLIP's own waits are part of no function's time.
  if (recorder.busy() || (tree_.size() == 0 && !tree_.Init())) return nullptr;
  const auto open = thread.labels.open_time(Cycles());
  const uint32_t timing = open.idle_cycles > 0 ? open.idle : open.current;
  const NodeIndex timing_node = recorder.timings()[timing].node;
  const Stack real =
      unwinder_.Walk({.registers = call.registers, .lacks_fp = true, .own_stack = {}, .may_go_deep = true});
  const Stack own = WithoutLibc(real);
  const size_t libc_frames = real.frames.size() - own.frames.size();
  const StackFrame libc_entry = libc_frames > 0 ? real.frames[libc_frames - 1] : StackFrame{};
  const Stack path = LogicalStackOfOther(recorder, unwinder_, own, logical_frames_);
  const format::Cause cause = call.Cause(epoll_sets_);
  if (thread.RunningCpuNs() != cpu_ns) return nullptr;

  const Node* node =
      NodeOf(path, recorder.tree(), timing_node, !recorder.stack().Contains(call.registers.sp));
  if (node == nullptr) return nullptr;
  format::AddressRecord address = list.call_sites.Locate(path.frames);
  address.blocked = 1;
  const uint64_t hash =
      PairKey(timing, node->index) ^ Scatter(reinterpret_cast<uintptr_t>(&thread) + address.caller);
  Place* place = places_.Find(hash, [&](const Place& known) {
    return known.thread == &thread && known.cause == cause && known.address.code == address.code &&
           known.address.caller == address.caller;
  });
  if (place == nullptr) {
    const Node* entry = libc_entry.may_lack_tail_callers ? ChildOf(node, libc_entry) : nullptr;
    place = places_.Add({hash, nullptr, &thread, list.first, timing, node->index, cause, address, 0, 0, 0,
                         entry != nullptr ? entry->index : CallTree::kRoot});
    if (place == nullptr) return nullptr;
    list.first = place;
  }
  ++place->address.samples;
  return place;
}

// Like a sample's, a path is joined to the timed call if it is incomplete, or may lack tail callers.
const Node* Places::NodeOf(const Stack& path, const CallTree& timed, NodeIndex timing_node, bool is_task) {
  if (path.frames.empty()) return CopyOf(timed, timing_node);
  const auto joint = path.complete() && !timed.HasTailCall(timing_node)
                         ? path.frames.end()
                         : std::ranges::find(path.frames, timed[timing_node].function, &StackFrame::function);
  const Node* node = &tree_[CallTree::kRoot];
  if (joint != path.frames.end()) {
    node = CopyOf(timed, timing_node);
  } else if (!path.complete()) {
    node = CopyOf(timed, is_task ? timed.CallerOfUnknown(timing_node) : timing_node);
    if (node != nullptr) node = tree_.Child(node->index, FunctionKey::kUnknownCallers);
  }
  for (size_t i = joint - path.frames.begin(); i > 0 && node != nullptr; --i)
    node = ChildOf(node, path.frames[i - 1]);
  return node;
}

const Node* Places::ChildOf(const Node* parent, const StackFrame& frame) {
  const Node* node = tree_.Child(parent->index, frame.function);
  if (node != nullptr && frame.may_lack_tail_callers) tree_.NoteMayLackTailCallers(node->index);
  return node;
}

const Node* Places::CopyOf(const CallTree& other, NodeIndex index) {
  size_t steps = 0;
  for (; index != CallTree::kRoot; index = other[index].parent) way_[steps++] = &other[index];
  const Node* node = &tree_[CallTree::kRoot];
  while (steps > 0 && node != nullptr) node = tree_.Child(node->index, way_[--steps]->function);
  return node;
}

void Places::WritePlace(const Place& place, NodeIndex node, uint32_t earlier_sites,
                        format::RecordSink& sink) {
  constexpr double kNs2PerUs2 = 1e6;
  if (place.weight_ns + place.ready_ns <= 0) return;
  format::AddressRecord address = place.address;
  address.node = node;
  address.caller += address.caller != format::kNoCallSite ? earlier_sites : 0;
  address.weight_ns = static_cast<uint64_t>(std::max(place.weight_ns, 0.0));
  sink.Add(address);
  sink.Add(format::BlockedRecord{.timing = place.timing,
                                 .node = node,
                                 .cause = place.cause,
                                 .reserved = 0,
                                 .weight_ns = address.weight_ns,
                                 .ready_ns = static_cast<uint64_t>(place.ready_ns),
                                 .squares_us2 = static_cast<uint64_t>(place.squares / kNs2PerUs2)});
}

}  // namespace flip::runtime
