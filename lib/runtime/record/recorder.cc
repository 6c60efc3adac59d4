#include "runtime/record/recorder.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

constexpr size_t kInitialFrames = size_t{2} * Recorder::kMaxCredit;
constexpr size_t kMaxFrames = size_t{1} << 26;

}  // namespace

bool Recorder::Init(Unwinder& unwinder) {
  unwinder_ = &unwinder;
  frames_ = ReserveArray<Frame>(kInitialFrames);
  frame_capacity_ = kInitialFrames;
  hot_.annotations = ReserveArray<Annotations>(1);
  Timing outside{};
  outside.hash = ~uint64_t{0};
  outside.callee_key = PairKey(CallTree::kRoot, 0);
  outside.function = kNoFunction;
  if (frames_ == nullptr || hot_.annotations == nullptr || !tree_.Init() || !hot_.paths.Init() ||
      timings_.Add(outside) == nullptr)
    return false;
  frames_[0] = {.sp = UINTPTR_MAX, .timing = &timings_[0]};
  SetTop(frames_);
  return true;
}

void Recorder::BeginThread(AddressRange stack, uint64_t now) {
  // Only a state that is being continued has any.
  if (owner_ != 0) {
    annotations().region_depth = annotations().wait_depth = annotations().fork_depth = 0;
    annotations().at_end_of_team = annotations().team_is_timed = false;
    annotations().JoinTeam(Ticket(0));
    annotations().idle = nullptr;
  }
  hot_.tail = {};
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
  granted_ = hot_.credit - hot_.paths.checks_made() / kChecksPerCall;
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
  const auto [timing, took_search] = CountCall(function, entry);
  if (timing == nullptr) return took_search;
  NoteNewFrame();
  hot_.top[1] = {sp, timing};
  SetTop(hot_.top + 1);
  return took_search;
}

// The timing is null if there is no room for it and its frame, or if its exit will not come.
Recorder::FoundTiming Recorder::CountCall(FunctionId function, const EntryRegisters* entry) {
  if (FollowDemotions() && function >= kFirstSledFunction && Functions()[function].tier != Tier::kTimed)
    return {nullptr, false};
  const bool has_unwound_openers = (annotations().team_number & Annotations::kNewTeam) != 0 && NumberTeam();
  auto [timing, took_search] = FindTiming(function, entry);
  took_search = took_search || has_unwound_openers;
  --hot_.credit;
  if (timing == nullptr || !ReserveFrames(1)) {
    NoteLostEvent();
    return {nullptr, took_search};
  }
  ++timing->calls;
  return {timing, took_search};
}

void Recorder::Exit(uintptr_t sp, uint64_t now, std::optional<uintptr_t> tail_target) {
  ChargeTime(now);
  Frame* top = InnermostFrameFrom(sp);
  // Otherwise the function was promoted while it ran.
  if (top->sp == sp) {
    if (tail_target) {
      ++top->timing->unfollowed_tail_calls;
      // A region that it leaves open would come between it and its callee.
      if (top == hot_.top)
        hot_.tail = {sp, *reinterpret_cast<const uintptr_t*>(sp), *tail_target, top->timing};
    }
    --top;
    Discount(hot_.event_cycles);
  }
  CloseCallsAfter(top, sp, true);
}

void Recorder::DropUntimedFrames(uint64_t now) {
  ChargeTime(now);
  const std::span<const Function> functions = Functions();
  const auto is_untimed = [&](const Frame& frame) {
    return !frame.is_label() && functions[frame.timing->function].tier != Tier::kTimed;
  };
  if (hot_.tail.sp != 0 && is_untimed({hot_.tail.sp, hot_.tail.timing})) hot_.tail = {};
  Frame* first = std::find_if(frames_ + 1, hot_.top + 1, is_untimed);
  if (first > hot_.top) return;
  NoteUntouchedUpTo(first - 1);
  changes_.has_dropped = true;
  SetTop(std::remove_if(first, hot_.top + 1, is_untimed) - 1);
}

// Returns whether there may have been any.
bool Recorder::FollowDemotions() {
  if (!hot_.paths.TakeDiversion()) return false;
  if (is_demoting_) hot_.paths.Divert();
  DropUntimedFrames(hot_.last_cycle);
  return true;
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
