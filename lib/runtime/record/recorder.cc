#include "runtime/record/recorder.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

constexpr size_t kInitialFrames = size_t{2} * Recorder::kMaxCredit;
constexpr size_t kMaxFrames = size_t{1} << 26;

const StackFrame* FindFrame(const Stack& stack, FunctionKey function) {
  const auto found = std::ranges::find(stack.frames, function, &StackFrame::function);
  return found == stack.frames.end() ? nullptr : &*found;
}

}  // namespace

bool Recorder::Init(Unwinder& unwinder) {
  unwinder_ = &unwinder;
  frames_ = ReserveArray<Frame>(kInitialFrames);
  frame_capacity_ = kInitialFrames;
  annotations_ = ReserveArray<Annotations>(1);
  Timing outside{};
  outside.hash = ~uint64_t{0};
  outside.callee_key = PairKey(CallTree::kRoot, 0);
  outside.function = kNoFunction;
  if (frames_ == nullptr || annotations_ == nullptr || !tree_.Init() || timings_.Add(outside) == nullptr)
    return false;
  frames_[0] = {.sp = UINTPTR_MAX, .timing = &timings_[0]};
  SetTop(frames_);
  hot_.buckets = timings_.buckets();
  hot_.mask = timings_.mask();
  return true;
}

void Recorder::BeginThread(AddressRange stack, uint64_t now) {
  // Only a state that is being continued has any.
  if (owner_ != 0) {
    annotations_->region_depth = annotations_->wait_depth = annotations_->fork_depth = 0;
    annotations_->at_end_of_team = annotations_->team_is_timed = false;
    annotations_->team = Ticket(0);
    annotations_->idle = nullptr;
  }
  stack_ = stack;
  owner_ = ThreadPointer();
  sampled_node_ = CallTree::kRoot;
  SetTop(frames_);
  RestartClock(now);
  Release();
}

void Recorder::EndThread(uint64_t now) {
  ChargeTime(now);
  SetTop(frames_);
}

void Recorder::ForgetFigures(uint64_t now) {
  for (uint32_t i = 0; i < timings_.size(); ++i) timings_[i].calls = timings_[i].self_cycles = 0;
  granted_ = hot_.credit;
  charged_counted_calls_ = lost_events_ = 0;
  RestartClock(now);
}

bool Recorder::TryAcquire(uintptr_t sp) {
  if (!busy()) {
    Acquire(sp);
    return true;
  }
  // Above the interrupted event: a signal handler has jumped out of it.
  return stack_.Contains(sp) && sp > hot_.gate.load(std::memory_order_relaxed) && !OnSignalStack() &&
         TakeOver(sp);
}

bool Recorder::TakeOver(uintptr_t sp) {
  if (!stack_.Contains(hot_.gate.load(std::memory_order_relaxed))) return false;
  // Every step of an event leaves the rest usable.
  Acquire(sp);
  hot_.current = hot_.top->timing;
  return true;
}

void Recorder::Acquire(uintptr_t sp) {
  hot_.gate.store(sp, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void Recorder::Release() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  hot_.gate.store(owner_, std::memory_order_relaxed);
}

bool Recorder::Enter(FunctionId function, uintptr_t sp, const EntryRegisters* entry, uint64_t now) {
  ChargeTime(now);
  Discount(hot_.event_cycles);
  CloseCallsAfter(InnermostFrameFrom(sp + 1), sp, false);
  const auto [timing, is_new] = CountCall(function, entry);
  if (timing == nullptr) return is_new;
  NoteNewFrame();
  hot_.top[1] = {sp, timing};
  SetTop(hot_.top + 1);
  return is_new;
}

// The call's timing, unless there is no room for it and its frame, and whether its path is new.
std::pair<Timing*, bool> Recorder::CountCall(FunctionId function, const EntryRegisters* entry) {
  Timing* timing = timings_.Find(hot_.current->callee_key ^ function);
  const bool is_new = timing == nullptr;
  if (is_new) timing = AddTiming(function, entry);
  --hot_.credit;
  if (timing == nullptr || !ReserveFrames(1)) {
    NoteLostEvent();
    return {nullptr, is_new};
  }
  ++timing->calls;
  return {timing, is_new};
}

void Recorder::Exit(uintptr_t sp, uint64_t now) {
  ChargeTime(now);
  Frame* top = InnermostFrameFrom(sp);
  // Otherwise the function was promoted while it ran.
  if (top->sp == sp) {
    --top;
    Discount(hot_.event_cycles);
  }
  CloseCallsAfter(top, sp, true);
}

NodeIndex Recorder::NotePath(const Stack& path, uint64_t now) {
  ChargeTime(now);
  CloseFramesMissingFrom(path);
  const Node* node = path.frames.empty() ? nullptr : NodeOf(path);
  if (node != nullptr) RaiseRegionsTo(*node);
  return sampled_node_ = node != nullptr ? node->index : hot_.current->node;
}

const Node* Recorder::FindNode(const Registers& caller) {
  const std::optional<Stack> callers = FindCallers(kTeam, {.registers = caller, .in_caller = true});
  if (!callers) return &tree_[CalleeNode()];
  CloseFramesMissingFrom(*callers);
  return NodeOf(*callers);
}

void Recorder::DropUntimedFrames(uint64_t now) {
  ChargeTime(now);
  const std::span<const Function> functions = Functions();
  const auto is_untimed = [&](const Frame& frame) {
    return !frame.is_label() && functions[frame.timing->function].tier != Tier::kTimed;
  };
  Frame* first = std::find_if(frames_ + 1, hot_.top + 1, is_untimed);
  if (first > hot_.top) return;
  NoteUntouchedUpTo(first - 1);
  changes_.has_dropped = true;
  SetTop(std::remove_if(first, hot_.top + 1, is_untimed) - 1);
}

void Recorder::Grant(uint32_t calls) {
  const int64_t credit = ReserveFrames(calls) ? calls : 0;
  granted_ += credit - hot_.credit;
  hot_.credit = credit;
}

void Recorder::ChargeCountedCall() {
  --hot_.credit;
  ++charged_counted_calls_;
}

void Recorder::ChargeTime(uint64_t now) {
  hot_.current->self_cycles += open_cycles(now);
  hot_.last_cycle = now;
}

void Recorder::NoteUntouchedUpTo(const Frame* frame) {
  changes_.untouched = std::min<uint32_t>(changes_.untouched, frame - frames_);
}

void Recorder::NoteNewFrame() {
  changes_.first_new = std::min<uint32_t>(changes_.first_new, hot_.top - frames_);
}

void Recorder::SetTop(Frame* top) {
  NoteUntouchedUpTo(top);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  hot_.top = top;
  hot_.current = top->timing;
}

// Addresses on different stacks cannot be compared. A signal stack or coroutine nests inside the thread's own
// stack, and is left when the thread is back on its own.
Recorder::Frame* Recorder::InnermostFrameFrom(uintptr_t sp) const {
  const bool on_own_stack = stack_.Contains(sp);
  Frame* top = hot_.top;
  while (top != frames_ && (stack_.Contains(top->sp) == on_own_stack ? top->sp < sp : on_own_stack)) --top;
  return top;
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

// What runs during a wait is no part of it.
NodeIndex Recorder::CalleeNode() const {
  return IsWait(hot_.current->function) ? tree_[hot_.current->node].parent : hot_.current->node;
}

// An incomplete stack is joined to the innermost timed call or, in a deep recursion, to the last sample.
const Node* Recorder::NodeOf(const Stack& stack) {
  std::span<const StackFrame> frames = stack.frames;
  const bool too_deep = stack.end == Stack::End::kTooDeep && !frames.empty();
  const Node* node = nullptr;
  if (stack.complete()) {
    node = &tree_[CallTree::kRoot];
  } else if (const StackFrame* timed = FindFrame(stack, CurrentFunction())) {
    node = &tree_[hot_.current->node];
    frames = frames.first(timed - frames.data());
  } else if (const Node* sampled =
                 too_deep ? tree_.FindOnPath(sampled_node_, frames.back().function) : nullptr) {
    node = sampled;
    frames = frames.first(frames.size() - 1);
  } else {
    node = tree_.Child(CalleeNode(), FunctionKey::kUnknownCallers);
  }
  for (size_t i = frames.size(); i > 0 && node != nullptr; --i)
    node = tree_.Child(node->index, frames[i - 1].function);
  return node;
}

// Empty in a program built without unwind tables, which still gets the tree of its timed calls.
std::optional<Stack> Recorder::FindCallers(FunctionId function, const EntryRegisters& entry) {
  const Stack real =
      unwinder_->Walk({.registers = entry.registers,
                       .pc_is_return_address = true,
                       .own_stack = stack_,
                       .start_after = entry.in_caller ? FunctionKey::kRoot : Functions()[function].key,
                       .stop_at = CurrentFunction(),
                       .may_go_deep = true});
  if (!real.frames.empty() || real.complete())
    return LogicalStack(*this, *unwinder_, real, StackUse::kCallers);
  const Module* module = ModuleAt(entry.registers.pc);
  return module != nullptr && module->patched ? std::nullopt : std::optional(real);
}

Timing* Recorder::AddTiming(FunctionId function, const EntryRegisters* entry) {
  if (timings_.full()) return nullptr;
  const std::optional<Stack> callers = entry != nullptr ? FindCallers(function, *entry) : std::nullopt;
  if (callers) CloseFramesMissingFrom(*callers);
  const uint64_t key = hot_.current->callee_key ^ function;
  if (Timing* known = timings_.Find(key)) return known;

  const Node* node = callers ? NodeOf(*callers) : &tree_[CalleeNode()];
  if (node == nullptr) return nullptr;
  RaiseRegionsTo(*node);
  node = NodeUnder(*node, function);
  return node != nullptr ? NewTiming(key, function, *node) : nullptr;
}

Timing* Recorder::NewTiming(uint64_t key, FunctionId function, const Node& node) {
  Timing* timing = timings_.Add({.hash = key,
                                 .next = nullptr,
                                 .callee_key = PairKey(node.context, 0),
                                 .calls = 0,
                                 .self_cycles = 0,
                                 .function = function,
                                 .index = timings_.size(),
                                 .node = node.index,
                                 .first_node = node.index});
  hot_.buckets = timings_.buckets();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  hot_.mask = timings_.mask();
  return timing;
}

bool Recorder::ReserveFrames(size_t count) {
  const size_t depth = hot_.top - frames_;
  if (depth + count < frame_capacity_) return true;
  if (frame_capacity_ == kMaxFrames) return false;
  const BlockedSignals blocked;
  const size_t bytes = frame_capacity_ * sizeof(Frame);
  void* moved = GrowPages(frames_, bytes, 2 * bytes);
  if (moved == nullptr) return false;
  frames_ = static_cast<Frame*>(moved);
  frame_capacity_ *= 2;
  hot_.top = frames_ + depth;
  return true;
}

}  // namespace flip::runtime
