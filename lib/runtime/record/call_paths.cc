// How the Recorder finds the node of a timed call or a sample.
//
// A call is known by the innermost frame, the distance to it, the return address and the open labels. Those
// make a key to the paths that were unwound before, whose checks cover the untimed frames in between.

#include <algorithm>

#include "runtime/modules/branches.h"
#include "runtime/record/recorder.h"

namespace flip::runtime {
namespace {

const StackFrame* FindFrame(const Stack& stack, FunctionKey function) {
  const auto found = std::ranges::find(stack.frames, function, &StackFrame::function);
  return found == stack.frames.end() ? nullptr : &*found;
}

// For code without unwind tables: whether the nearest function with sleds before an address is that one.
bool MayLieIn(const Module& module, uintptr_t address, FunctionId function) {
  const auto& functions = module.sleds.functions;
  const auto next =
      std::ranges::upper_bound(functions, address - 1 - module.bias, {}, &SledFunction::address);
  return next != functions.begin() && module.first_function + (next - functions.begin() - 1) == function;
}

}  // namespace

// fast_path.S makes the same keys.
Recorder::FoundTiming Recorder::FindTiming(FunctionId function, const EntryRegisters* entry) {
  KnownPaths& paths = hot_.paths;
  const Registers caller = entry != nullptr ? entry->registers : Registers{.sp = hot_.top->sp};
  const uintptr_t base = caller.sp - kPushedByCall;
  const uint64_t labels = paths.Mix(0, annotations().Key());
  if (base == hot_.tail.sp && caller.pc == hot_.tail.return_address && function >= kFirstSledFunction) {
    if (const FoundTiming found = FollowTailCall(function, labels); found.timing != nullptr) return found;
  }

  const Frame* top = hot_.top;
  const uint64_t key =
      paths.Mix(paths.Mix(labels, caller.pc), top->sp - base) ^ top->timing->callee_key ^ function;
  if (const KnownPath* known = paths.Find(key, base, caller.fp)) return {known->timing, false};

  Trail trail(base, paths.MakeRoom(timings_.size()));
  // Calibration calls the probe from anywhere, and wants the cost of a call that needs no checks.
  const Callers callers =
      entry != nullptr && function != kProbeFunction
          ? FindCallers(function, *entry, trail)
          : Callers{.node = &tree_[CalleeNode()], .can_be_checked = true, .are_assumed = true};
  Timing* timing = nullptr;
  if (callers.node != nullptr) {
    RaiseRegionsTo(*callers.node);
    timing = TimingUnder(callers.node->index, function);
  }
  if (timing != nullptr && callers.may_lack_tail_callers) tree_.NoteMayLackTailCallers(timing->node);
  if (timing != nullptr && callers.are_assumed) tree_.NoteAssumedCallers(timing->node);
  if (timing != nullptr && callers.can_be_checked && hot_.top == top) paths.Add(key, timing, trail.size());
  return {timing, true};
}

// Lets a worker use the paths that it knows from earlier regions, if this one was opened from the same path.
// That is known like a call's, by checks on the opener's stack. Returns whether it had to be searched for.
bool Recorder::NumberTeam() {
  KnownPaths& paths = hot_.paths;
  Annotations& notes = annotations();
  if (!notes.team.running()) return false;
  const Fork& fork = notes.team.fork();
  const Registers opener = fork.registers;
  // Reading the opener's annotations would miss the cache.
  uint64_t key =
      fork.open_regions > 0 ? paths.Mix(0, fork.opener->annotations().KeyOfRegions(fork.open_regions)) : 0;
  for (const uintptr_t word : {opener.pc, opener.sp, reinterpret_cast<uintptr_t>(fork.timing)})
    key = paths.Mix(key, word);
  // Once the worker has done its share, the region may end and that stack vanish.
  const bool can_check = !notes.at_end_of_team;
  if (const KnownPath* known = can_check ? paths.Find(key, opener.sp, opener.fp) : nullptr) {
    notes.team_number = known->timing->index;
    return false;
  }

  Trail trail(opener.sp, paths.MakeRoom(timings_.size()));
  const Stack openers = PathOfOpeners(*this, *unwinder_, trail);
  unwound_frames_ += trail.steps();
  const Node* node = openers.complete() ? NodeOf(openers, CallTree::kRoot) : nullptr;
  Timing* team = node != nullptr ? TimingAt(*node, kTeam) : nullptr;
  if (team == nullptr) return true;
  notes.team_number = team->index;
  if (can_check && trail.is_whole()) paths.Add(key, team, trail.size());
  return true;
}

// A function has left by a tail call at this very place. But its callee may have been untimed, and have
// returned long ago, so only the jump's target tells.
Recorder::FoundTiming Recorder::FollowTailCall(FunctionId function, uint64_t labels) {
  const TailCall tail = std::exchange(hot_.tail, {});
  const uint64_t key = hot_.paths.Mix(labels, tail.target) ^ tail.timing->callee_key ^ function;
  const KnownPath* known = hot_.paths.Find(key, 0, 0);
  Timing* timing = known != nullptr ? known->timing : nullptr;
  if (known == nullptr) {
    if (TargetAt(tail.target) == Functions()[function].key && HasInnermostRegion(tail.timing->node))
      timing = TimingUnder(tail.timing->node, function);
    if (timing != nullptr) tree_.NoteTailCalled(timing->node);
    hot_.paths.MakeRoom(timings_.size());
    hot_.paths.Add(key, timing, 0,
                   timing != nullptr ? PathCheck::Kind::kTailCall : PathCheck::Kind::kNoTailCall);
  }
  if (timing != nullptr) --tail.timing->unfollowed_tail_calls;
  return {timing, known == nullptr};
}

// A counted region may have begun since the call at `node` did.
bool Recorder::HasInnermostRegion(NodeIndex node) const {
  const Annotations& notes = annotations();
  const size_t depth = std::min<size_t>(notes.region_depth, notes.regions.size());
  return depth == 0 || tree_.FindOnPath(node, Functions()[notes.regions[depth - 1].label].key) != nullptr;
}

const Node* Recorder::FindNode(const Registers& caller, FunctionId label) {
  FollowDemotions();
  Trail trail(caller.sp, {});
  return FindCallers(label, {.registers = caller, .in_caller = true}, trail).node;
}

Recorder::Callers Recorder::FindCallers(FunctionId function, const EntryRegisters& entry, Trail& trail) {
  const Frame* call = InnermostCall();
  const FunctionKey key = Functions()[function].key;
  // A region outlives a function that ends by beginning it.
  const FunctionKey label = function == kTeam || IsWait(function) ? TailChain::kIntoFlip : FunctionKey::kRoot;
  Unwinder::Request request{.registers = entry.registers,
                            .pc_is_return_address = true,
                            .own_stack = stack_,
                            .start_after = entry.in_caller ? FunctionKey::kRoot : key,
                            .stop_at = tree_[call->timing->node].function,
                            .may_go_deep = true,
                            .callee = function < kFirstSledFunction ? label
                                      : entry.in_caller             ? key
                                                                    : FunctionKey::kRoot,
                            .trail = &trail};
  Stack real = unwinder_->Walk(request);
  bool has_reached_call = FrameOf(*call, real) != nullptr;
  if (!has_reached_call && !real.frames.empty() && real.frames.back().function == request.stop_at) {
    // That is another call of the function: an untimed one, or one in another coroutine.
    request.stop_at = FunctionKey::kRoot;
    trail.Restart();
    real = unwinder_->Walk(request);
    has_reached_call = FrameOf(*call, real) != nullptr;
  }
  unwound_frames_ += trail.steps();

  // Where a walk has got lost on a stack of unknown size, its last words may lie beyond that.
  constexpr uintptr_t kLeastPageBytes = 4096;
  const bool is_in_one_stack = has_reached_call || real.complete() ||
                               (stack_.Contains(trail.base()) && stack_.Contains(trail.highest_address())) ||
                               trail.base() / kLeastPageBytes == trail.highest_address() / kLeastPageBytes;
  Callers callers{.may_lack_tail_callers = real.callee_may_lack_tail_callers,
                  .can_be_checked = trail.is_whole() && is_in_one_stack && real.end != Stack::End::kTooDeep};

  // A program built without unwind tables still gets the tree of its timed calls.
  const Module* module = real.frames.empty() && !real.complete() ? ModuleAt(entry.registers.pc) : nullptr;
  if (module != nullptr && module->patched) {
    const bool is_direct = !entry.in_caller || MayLieIn(*module, entry.registers.pc, call->timing->function);
    callers.node = is_direct ? &tree_[CalleeNode()] : tree_.Child(CalleeNode(), FunctionKey::kUnknownCallers);
    callers.are_assumed = !entry.in_caller;
    return callers;
  }
  const Stack path = LogicalStack(*this, *unwinder_, real, StackUse::kCallers);
  CloseFramesMissingFrom(path);
  callers.node = NodeOf(path, CallTree::kRoot);
  return callers;
}

NodeIndex Recorder::NotePath(const Stack& path, uint64_t now) {
  ChargeTime(now);
  CloseFramesMissingFrom(path);
  const Node* node = path.frames.empty() ? nullptr : NodeOf(path, sampled_node_);
  if (node != nullptr) RaiseRegionsTo(*node);
  return sampled_node_ = node != nullptr ? node->index : hot_.current->node;
}

void Recorder::CloseFramesMissingFrom(const Stack& stack) {
  if (!stack.complete()) return;
  Frame* top = hot_.top;
  for (Frame* frame = top; frame != frames_; --frame) {
    if (frame->is_label()) continue;
    if (FindFrame(stack, tree_[frame->timing->node].function) != nullptr) break;
    top = frame - 1;
  }
  CloseCallsAfter(top, 0, false);
}

// An incomplete stack is joined to the innermost timed call or, in a deep recursion, to `likely_path`. So is
// one from which tail calls have taken functions that the timed call knows of.
const Node* Recorder::NodeOf(const Stack& stack, NodeIndex likely_path) {
  std::span<const StackFrame> frames = stack.frames;
  const bool too_deep = stack.end == Stack::End::kTooDeep && !frames.empty();
  const Frame* call = InnermostCall();
  const StackFrame* joint =
      !stack.complete() || tree_.HasTailCall(call->timing->node) ? FrameOf(*call, stack) : nullptr;
  const Node* node = nullptr;
  if (joint != nullptr) {
    node = &tree_[call->timing->node];
  } else if (stack.complete()) {
    node = &tree_[CallTree::kRoot];
  } else if (joint = FindFrame(stack, tree_[hot_.current->node].function); joint != nullptr) {
    node = &tree_[hot_.current->node];
  } else if (node = too_deep ? tree_.FindOnPath(likely_path, frames.back().function) : nullptr;
             node != nullptr) {
    joint = &frames.back();
  } else {
    const bool is_task = !frames.empty() && frames[0].cfa != UINTPTR_MAX && !stack_.Contains(frames[0].cfa);
    node = tree_.Child(is_task ? tree_.CallerOfUnknown(CalleeNode()) : CalleeNode(),
                       FunctionKey::kUnknownCallers);
  }
  if (joint != nullptr) frames = frames.first(joint - frames.data());
  for (size_t i = frames.size(); i > 0 && node != nullptr; --i) {
    node = tree_.Child(node->index, frames[i - 1].function);
    if (node != nullptr && frames[i - 1].may_lack_tail_callers) tree_.NoteMayLackTailCallers(node->index);
  }
  return node;
}

// The frame outside all calls, if there is none.
const Recorder::Frame* Recorder::InnermostCall() const {
  const Frame* frame = hot_.top;
  while (frame != frames_ && frame->is_label()) --frame;
  return frame;
}

const StackFrame* Recorder::FrameOf(const Frame& call, const Stack& stack) const {
  const FunctionKey function = tree_[call.timing->node].function;
  const auto found = std::ranges::find_if(stack.frames, [&](const StackFrame& frame) {
    return frame.function == function && frame.cfa - call.sp <= kPushedByCall + sled_depth_;
  });
  return found != stack.frames.end() ? &*found : nullptr;
}

// What runs during a wait is no part of it.
NodeIndex Recorder::CalleeNode() const {
  return IsWait(hot_.current->function) ? tree_[hot_.current->node].parent : hot_.current->node;
}

Timing* Recorder::TimingUnder(NodeIndex parent, FunctionId function) {
  const Node* node = tree_.Child(parent, Functions()[function].key);
  return node != nullptr ? TimingAt(*node, function) : nullptr;
}

Timing* Recorder::TimingAt(const Node& node, FunctionId function) {
  const uint64_t key = PairKey(node.index, function);
  if (Timing* known = timings_.Find(key)) return known;
  return timings_.Add({.hash = key,
                       .next = nullptr,
                       .callee_key = PairKey(node.context, 0),
                       .calls = 0,
                       .self_cycles = 0,
                       .unfollowed_tail_calls = 0,
                       .function = function,
                       .index = timings_.size(),
                       .node = node.index,
                       .first_node = node.index});
}

}  // namespace flip::runtime
