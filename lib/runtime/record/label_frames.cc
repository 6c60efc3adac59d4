// The Recorder's frames that are not calls: timed regions, waits and OpenMP teams.
//
// They have odd addresses, just below the code that began them. So the fast path never takes one for the
// frame of a returning function, and leaves it to the code here to carry them over into the caller.

#include <algorithm>
#include <utility>

#include "runtime/record/recorder.h"

namespace flip::runtime {
namespace {

// What a function that does nothing but begin a region spends in it, at most.
constexpr int64_t kWrapperCycles = 20'000;

// Whether `shorter` is the path `longer` with some functions left out.
bool LeavesOutFunctions(const CallTree& tree, const Node& shorter, const Node& longer) {
  if (shorter.distinct_functions >= longer.distinct_functions) return false;
  const Node* unmatched = &shorter;
  for (const Node* node = &longer; node->index != CallTree::kRoot; node = &tree[node->parent]) {
    if (node->function == unmatched->function) unmatched = &tree[unmatched->parent];
  }
  return unmatched->index == CallTree::kRoot;
}

}  // namespace

void Recorder::MoveCall(Timing& from, Timing& to) {
  if (&from == &to || from.calls == 0) return;
  --from.calls;
  ++to.calls;
  if (from.calls == 0 && from.self_cycles < kWrapperCycles)
    to.self_cycles += std::exchange(from.self_cycles, 0);
}

void Recorder::PushLabel(Timing& timing, uintptr_t sp) {
  // Compared across stacks the limit means nothing, but does no harm.
  hot_.top[1] = {(std::min(sp, hot_.top->sp) - 1) | 1, &timing};
  SetTop(hot_.top + 1);
}

Recorder::Frame* Recorder::FindLabel(FunctionId label) const {
  Frame* frame = hot_.top;
  while (frame != frames_ && !(frame->is_label() && frame->timing->function == label)) --frame;
  return frame != frames_ ? frame : nullptr;
}

// Calls that are still open, such as the one that ends the label, go on outside it.
void Recorder::RemoveLabel(FunctionId label) {
  Frame* removed = FindLabel(label);
  if (removed == nullptr) return;
  const Frame* last = hot_.top;
  NodeIndex parent = tree_[removed->timing->node].parent;
  SetTop(removed - 1);
  for (const Frame* frame = removed + 1; frame <= last; ++frame) {
    hot_.top[1] = {frame->sp, &CarriedOver(*frame->timing, parent)};
    SetTop(hot_.top + 1);
    parent = CalleeNode();
  }
}

void Recorder::CloseCallsAfter(Frame* top, uintptr_t sp, bool is_return) {
  const Frame* last = hot_.top;
  if (top == last) return;
  SetTop(top);
  std::optional<NodeIndex> parent;  // Empty while no call has been closed.
  for (const Frame* next = top + 1; next <= last; ++next) {
    // A call knows the counted functions above it.
    if (!next->is_label() && !parent) parent = tree_.ReturnsTo(next->timing->node);
    if (!next->is_label()) continue;
    const Frame old = *next;
    Timing& timing = parent ? CarriedOver(*old.timing, *parent) : *old.timing;
    PushLabel(timing, sp != 0 ? sp + sizeof(uintptr_t) : old.sp + 1);
    if (parent) parent = CalleeNode();
    --hot_.credit;
    NoteCarriedOver(old, is_return ? sp : 0);
  }
}

// `return_slot` holds the return address of the call that the region has outlived, if that is known.
void Recorder::NoteCarriedOver(const Frame& old, uintptr_t return_slot) {
  const size_t depth = std::min<size_t>(annotations().region_depth, annotations().regions.size());
  for (OpenRegion& region : std::span(annotations().regions).first(depth)) {
    if (region.label != old.timing->function || region.frame_sp != old.sp) continue;
    region.frame_sp = hot_.top->sp;
    region.outlived_timing = old.timing;
    region.outlived_until = return_slot != 0 ? *reinterpret_cast<const uintptr_t*>(return_slot) : 0;
    return MoveCall(*old.timing, *hot_.current);
  }
}

// An untimed function that began a region returns without an event, so only the path of a later sample or
// call shows that the region has outlived it. The timing keeps its keys, which lead to the same callees as
// before.
void Recorder::RaiseRegionsTo(const Node& current) {
  NodeIndex path = current.index;
  for (const Frame* frame = hot_.top; frame != frames_ && frame->is_label(); --frame) {
    Timing& timing = *frame->timing;
    if (timing.function == kTeam || IsWait(timing.function)) continue;
    const Node& begun_at = tree_[timing.node];
    const Node* found_at = tree_.FindOnPath(path, begun_at.function);
    if (found_at == nullptr) return;
    if (LeavesOutFunctions(tree_, *found_at, begun_at)) timing.node = found_at->index;
    path = found_at->parent;
  }
}

Timing& Recorder::CarriedOver(Timing& timing, NodeIndex parent) {
  Timing* carried = timing.function == kTeam ? nullptr : TimingUnder(parent, timing.function);
  return carried != nullptr ? *carried : timing;
}

}  // namespace flip::runtime
