// The Recorder's frames that are not calls: timed regions, waits and OpenMP teams.
//
// They have odd addresses, just below the code that began them. So the fast path never takes one for the
// frame of a returning function, and leaves it to the code here to carry them over into the caller.

#include <algorithm>
#include <utility>

#include "runtime/record/recorder.h"

namespace flip::runtime {
namespace {

// A team's timing holds no calls, and is known by its node alone.
constexpr FunctionId kTeam = kProbeFunction;

// What a function that does nothing but begin a region spends in it, at most.
constexpr int64_t kWrapperCycles = 20'000;

constinit uintptr_t sled_depth = 0;

void MoveCall(Timing& from, Timing& to) {
  if (&from == &to || from.calls == 0) return;
  --from.calls;
  ++to.calls;
  if (from.calls == 0 && from.self_cycles < kWrapperCycles)
    to.self_cycles += std::exchange(from.self_cycles, 0);
}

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

void Recorder::SetSledDepth(uintptr_t bytes) { sled_depth = bytes; }

bool Recorder::BeginLabel(FunctionId label, const Registers& caller, uint64_t now) {
  ChargeTime(now);
  Discount(hot_.event_cycles);
  CloseCallsOver(caller.sp);
  const EntryRegisters entry{.registers = caller, .in_caller = true};
  const auto [timing, is_new] = CountCall(label, &entry);
  NoteNewFrame();
  if (timing != nullptr) PushLabel(*timing, caller.sp);
  return is_new;
}

void Recorder::EndLabel(FunctionId label, uintptr_t sp, uint64_t now) {
  ChargeTime(now);
  Discount(hot_.event_cycles);
  CloseCallsOver(sp);
  RemoveLabel(label);
}

void Recorder::EndRegion(const OpenRegion& region, const Registers& caller, uint64_t now) {
  // The end is a tail call, so the region did not really outlive the function that made it.
  if (const Frame* frame = FindLabel(region.label); frame != nullptr && region.outlived_until == caller.pc) {
    ChargeTime(now);
    MoveCall(*frame->timing, *region.outlived_timing);
  }
  EndLabel(region.label, caller.sp, now);
}

const Node* Recorder::FindNode(const Registers& caller) {
  const std::optional<Stack> callers = FindCallers(kTeam, {.registers = caller, .in_caller = true});
  if (!callers) return &tree_[CalleeNode()];
  CloseFramesMissingFrom(*callers);
  return NodeOf(*callers);
}

void Recorder::OpenTeam(const Registers& opener, uint64_t now) {
  ChargeTime(now);
  CloseCallsOver(opener.sp);
  PushTeam(FindNode(opener));
}

void Recorder::CloseTeam(uintptr_t sp, uint64_t now) { EndLabel(kTeam, sp, now); }

void Recorder::JoinTeam(uint64_t now) {
  ChargeTime(now);
  const Stack openers =
      LogicalStack(*this, *unwinder_, {.frames = {}, .end = Stack::End::kFirstFrame}, StackUse::kCallers);
  CloseFramesMissingFrom({.frames = {}, .end = Stack::End::kFirstFrame});
  PushTeam(NodeOf(openers));
  annotations_->team_is_timed = true;
}

void Recorder::LeaveFinishedTeam(uint64_t now) {
  if (EndOfTeam(now)) LeaveTeam(now);
}

void Recorder::LeaveTeam(uint64_t now) {
  if (!annotations_->team_is_timed) return;
  changes_.team_end_cycle = EndOfTeam(now).value_or(now);
  ChargeTime(changes_.team_end_cycle);
  annotations_->team_is_timed = false;
  RemoveLabel(kEndOfRegionLabel);
  RemoveLabel(kTeam);
}

// A worker that has slept through several regions no longer finds when its own ended.
std::optional<uint64_t> Recorder::EndOfTeam(uint64_t now) const {
  const Ticket team = annotations_->team;
  if (!annotations_->team_is_timed || !team || team.running()) return std::nullopt;
  const uint64_t end = team.fork().ended_serial == team.serial() ? team.fork().end_cycle.load() : 0;
  return std::min(std::max(end, hot_.last_cycle), now);
}

void Recorder::BeginIdling(uint64_t now) {
  ChargeTime(now);
  Timing* idle = TimingUnder(CallTree::kRoot, kIdleLabel);
  if (idle == nullptr || !ReserveFrames(1)) return;
  ++idle->calls;
  annotations_->idle = idle;
  NoteNewFrame();
  PushLabel(*idle, stack_.end);
}

Recorder::OpenTime Recorder::open_time(uint64_t now) const {
  const Timing* idle = annotations_->idle;
  const uint64_t end = idle != nullptr ? EndOfTeam(now).value_or(now) : now;
  const Timing& innermost = current();
  return {.current = innermost.index,
          .current_self_cycles = innermost.self_cycles + std::max<int64_t>(open_cycles(end), 0),
          .idle = idle != nullptr ? idle->index : 0,
          .idle_cycles = static_cast<int64_t>(now - end)};
}

// `sp` is the stack pointer of code that is running. Labels that it has begun lie one byte below.
void Recorder::CloseCallsOver(uintptr_t sp) {
  CloseCallsAfter(InnermostFrameFrom(sp - 1 - sled_depth), sp - sizeof(uintptr_t), false);
}

void Recorder::PushLabel(Timing& timing, uintptr_t sp) {
  // Compared across stacks the limit means nothing, but does no harm.
  hot_.top[1] = {(std::min(sp, hot_.top->sp) - 1) | 1, &timing};
  SetTop(hot_.top + 1);
}

void Recorder::PushTeam(const Node* node) {
  --hot_.credit;
  if (node == nullptr || !ReserveFrames(1)) return;
  const uint64_t key = PairKey(node->index, kTeam);
  Timing* timing = timings_.Find(key);
  if (timing == nullptr) timing = NewTiming(key, kTeam, *node);
  NoteNewFrame();
  // As high as it can be, since the runtime calls the region's code from anywhere.
  if (timing != nullptr) PushLabel(*timing, stack_.end);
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
  // A call knows the counted functions above it.
  NodeIndex parent = top[1].is_label() ? CalleeNode() : tree_[top[1].timing->node].parent;
  for (const Frame* next = top + 1; next <= last; ++next) {
    if (!next->is_label()) continue;
    const Frame old = *next;
    Timing& timing = CarriedOver(*old.timing, parent);
    PushLabel(timing, sp != 0 ? sp + sizeof(uintptr_t) : old.sp + 1);
    parent = CalleeNode();
    --hot_.credit;
    NoteCarriedOver(old, is_return ? sp : 0);
  }
}

// `return_slot` holds the return address of the call that the region has outlived, if that is known.
void Recorder::NoteCarriedOver(const Frame& old, uintptr_t return_slot) {
  const size_t depth = std::min<size_t>(annotations_->region_depth, annotations_->regions.size());
  for (OpenRegion& region : std::span(annotations_->regions).first(depth)) {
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

Timing* Recorder::TimingUnder(NodeIndex parent, FunctionId function) {
  const uint64_t key = hot_.current->callee_key ^ function;
  if (Timing* known = timings_.Find(key)) return known;
  const Node* node = tree_.Child(parent, Functions()[function].key);
  return node != nullptr ? NewTiming(key, function, *node) : nullptr;
}

}  // namespace flip::runtime
