#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "runtime/modules/registry.h"
#include "runtime/record/annotations.h"
#include "runtime/record/call_tree.h"
#include "runtime/record/known_paths.h"
#include "runtime/record/layout.h"
#include "runtime/record/logical_stack.h"
#include "runtime/record/unwinder.h"

namespace flip::runtime {

// The timed calls at one node.
struct Timing {
  uint64_t hash;  // PairKey(first_node, function)
  Timing* next;
  uint64_t callee_key;  // PairKey(own context, 0)
  uint64_t calls;
  int64_t self_cycles;
  int64_t unfollowed_tail_calls;  // Its exits by a jump that no timed call is known to have continued.
  FunctionId function;
  uint32_t index;
  NodeIndex node;
  NodeIndex first_node;  // A region's node may change, to one that a snapshot under way has not seen.
};

// A team's timing holds no calls, and is known by its node alone.
inline constexpr FunctionId kTeam = kProbeFunction;

// compiler-rt's events come from below its trampolines, up to this far from the function's stack pointer.
inline constexpr intptr_t kMaxTrampolineBytes = 1024;

// From where the callers of an entered function can be found. The pc is a return address.
struct EntryRegisters {
  Registers registers;
  bool in_caller = false;  // Otherwise they belong to code that the function's sled has called.
};

// Records one thread's timed calls. Its LabelRecorder and SampleRecorder build on its tree and its frames.
//
// Only that thread calls the methods that are not const, between TryAcquire() and Release(). They are safe in
// signal handlers and at any sled: they use no lock, heap, libc or vector register. patch/x86_64/fast_path.S
// does the usual case of Enter() and Exit() on `Hot`. The snapshot thread reads at any time.
//
// Time is charged to the innermost timed call at each event, so recursion and missing exits need no special
// accounting. Frames are matched by stack address: an event closes the frames that it shows to be over.
class Recorder {
 public:
  struct Frame {
    uintptr_t sp;
    Timing* timing;

    [[nodiscard]] bool is_label() const { return sp % 2 != 0; }
  };

  // What has happened to the frames, apart from what the fast path has done.
  struct Changes {
    uint32_t untouched = UINT32_MAX;  // So many of the outermost frames are as they were.
    uint32_t first_new = UINT32_MAX;  // Those before this index were open already, if elsewhere.
    bool has_dropped = false;
    uint64_t team_end_cycle = 0;  // Not 0 if a worker has only now found that its team has ended.
  };

  // The latest exit by a jump.
  struct TailCall {
    uintptr_t sp;  // 0 if there is none.
    uintptr_t return_address;
    uintptr_t target;
    Timing* timing;
  };

  struct Hot {
    // The owner's thread pointer while idle, and its stack pointer while busy. One comparison thus turns away
    // both a signal handler and a new thread that still has its creator's %gs.
    std::atomic<uintptr_t> gate;
    Frame* top;
    Timing* current;
    uint64_t last_cycle;
    uint64_t event_cycles;  // FLIP's own cost, left out of the time after each event.
    int64_t credit;         // Calls until the next checkpoint. There is always room for that many frames.
    Annotations* annotations;
    TailCall tail;
    KnownPaths paths;
  };

  static constexpr uint32_t kMaxCredit = 32768;

  // Returns false if there is no memory.
  bool Init(Unwinder& unwinder);

  void BeginThread(AddressRange stack, uint64_t now);
  void EndThread(uint64_t now);
  // Keeps only the paths. It may interrupt an event, which can then go on.
  void ForgetFigures(uint64_t now);
  // Forgets the time so far: the process has only now begun to be profiled.
  void RestartClock(uint64_t now) { hot_.last_cycle = now; }

  // Fails if this is a signal handler that has interrupted the recorder.
  bool TryAcquire(uintptr_t sp);
  void Release();
  [[nodiscard]] bool busy() const { return hot_.gate.load(std::memory_order_relaxed) != owner_; }
  // Like TryAcquire(), given proof that whatever holds the recorder on the thread's own stack will never
  // return.
  bool TakeOver(uintptr_t sp);

  // `sp` is the same at a call's entry and exit. Without registers, the call counts as made by the innermost
  // timed one. Returns whether its path had to be searched for.
  bool Enter(FunctionId function, uintptr_t sp, const EntryRegisters* entry, uint64_t now);
  // A `tail_target` is where the function's tail call jumps to.
  void Exit(uintptr_t sp, uint64_t now, std::optional<uintptr_t> tail_target = std::nullopt);
  void NoteLostEvent() { ++lost_events_; }

  // Brings the frames in line with a call path that a sample has found, and returns its node.
  NodeIndex NotePath(const Stack& path, uint64_t now);
  // The same node, without a change to any frame. Null if the tree is full.
  const Node* NodeOf(const Stack& stack) { return NodeOf(stack, sampled_node_); }
  // Unwinds the stack. They are null if the tree is full.
  const Node* FindNode(const Registers& caller, FunctionId label = kOtherRegionsLabel);
  const Node* NodeUnder(const Node& caller, FunctionId function) {
    return tree_.Child(caller.index, Functions()[function].key);
  }
  // For an engine that passes Enter() an address up to this far below the function's stack pointer.
  static void SetSledDepth(uintptr_t bytes) { sled_depth_ = bytes; }
  // From any thread, when a module has been closed.
  void ForgetCode() { hot_.paths.Forget(); }

  // Forgets the open calls of demoted functions, whose exits will not come.
  void DropUntimedFrames(uint64_t now);
  // From any thread. Such a call may have returned unseen, and another may lie in its place. So the thread
  // drops them before each search for a path, up to the first after the demotions are over.
  void ExpectDemotions() { hot_.paths.Divert(); }
  static void SetDemoting(bool is_demoting) { is_demoting_ = is_demoting; }

  Changes TakeChanges() { return std::exchange(changes_, {}); }

  // Leaves time that FLIP has just spent out of the current call.
  void Discount(uint64_t cycles) { hot_.last_cycle += cycles; }
  void SetEventCycles(uint64_t cycles) { hot_.event_cycles = cycles; }

  void Grant(uint32_t calls);
  // For an engine whose counted calls cost something too.
  void ChargeCountedCall();
  [[nodiscard]] bool out_of_credit() const { return hot_.credit <= 0; }
  // In units of a call's calibrated cost, which leaves out the checks of a path through untimed callers.
  [[nodiscard]] uint64_t timed_calls() const {
    return granted_ - hot_.credit - charged_counted_calls_ + hot_.paths.checks_made() / kChecksPerCall;
  }
  uint64_t TakeUnwoundFrames() { return std::exchange(unwound_frames_, 0); }
  [[nodiscard]] uint64_t charged_counted_calls() const { return charged_counted_calls_; }

  [[nodiscard]] const CallTree& tree() const { return tree_; }
  [[nodiscard]] const Table<Timing>& timings() const { return timings_; }
  // From the outermost on.
  [[nodiscard]] std::span<const Frame> open_frames() const { return {frames_ + 1, hot_.top + 1}; }
  [[nodiscard]] const Frame& innermost_frame() const { return *hot_.top; }
  [[nodiscard]] const Timing& current() const { return *hot_.current; }
  // The time of current() that no event has charged yet.
  [[nodiscard]] int64_t open_cycles(uint64_t now) const {
    return static_cast<int64_t>(now - hot_.last_cycle);
  }
  [[nodiscard]] Unwinder& unwinder() const { return *unwinder_; }
  [[nodiscard]] Annotations& annotations() const { return *hot_.annotations; }
  [[nodiscard]] uint64_t lost_events() const { return lost_events_; }
  [[nodiscard]] AddressRange stack() const { return stack_; }

 private:
  friend class LabelRecorder;

  static constexpr uint64_t kChecksPerCall = 64;

  struct FoundTiming {
    Timing* timing;  // Null if there is no room.
    bool took_search;
  };

  struct Callers {
    const Node* node = nullptr;  // Null if the tree is full.
    bool may_lack_tail_callers = false;
    bool can_be_checked = false;  // By the walk's trail.
    bool are_assumed = false;     // To be the timed calls, since the stack cannot be unwound.
  };

  void ChargeTime(uint64_t now);
  void SetTop(Frame* top);
  void NoteUntouchedUpTo(const Frame* frame);
  void NoteNewFrame();
  [[nodiscard]] Frame* InnermostFrameFrom(uintptr_t sp) const;
  FoundTiming CountCall(FunctionId function, const EntryRegisters* entry);
  bool FollowDemotions();
  bool ReserveFrames(size_t count);
  void Acquire(uintptr_t sp);

  // In call_paths.cc.
  FoundTiming FindTiming(FunctionId function, const EntryRegisters* entry);
  bool NumberTeam();
  FoundTiming FollowTailCall(FunctionId function, uint64_t labels);
  [[nodiscard]] bool HasInnermostRegion(NodeIndex node) const;
  Callers FindCallers(FunctionId function, const EntryRegisters& entry, Trail& trail);
  void CloseFramesMissingFrom(const Stack& stack);
  const Node* NodeOf(const Stack& stack, NodeIndex likely_path);
  [[nodiscard]] const Frame* InnermostCall() const;
  [[nodiscard]] const StackFrame* FrameOf(const Frame& call, const Stack& stack) const;
  [[nodiscard]] NodeIndex CalleeNode() const;
  Timing* TimingUnder(NodeIndex parent, FunctionId function);
  Timing* TimingAt(const Node& node, FunctionId function);

  // In label_frames.cc.
  // Closes the calls after `top`, and carries their labels over to just above `sp`, unless that is 0.
  void CloseCallsAfter(Frame* top, uintptr_t sp, bool is_return);
  void NoteCarriedOver(const Frame& old, uintptr_t return_slot);
  void RaiseRegionsTo(const Node& current);
  Timing& CarriedOver(Timing& timing, NodeIndex parent);
  void PushLabel(Timing& timing, uintptr_t sp);
  [[nodiscard]] Frame* FindLabel(FunctionId label) const;
  void RemoveLabel(FunctionId label);
  static void MoveCall(Timing& from, Timing& to);

  static inline constinit uintptr_t sled_depth_ = 0;
  static inline constinit std::atomic<bool> is_demoting_ = false;

  Hot hot_{};  // First: %gs points here.
  Frame* frames_ = nullptr;
  size_t frame_capacity_ = 0;
  uintptr_t owner_ = 0;
  AddressRange stack_;
  uint64_t granted_ = 0;
  uint64_t charged_counted_calls_ = 0;
  uint64_t lost_events_ = 0;
  uint64_t unwound_frames_ = 0;
  NodeIndex sampled_node_ = CallTree::kRoot;
  Unwinder* unwinder_ = nullptr;
  Changes changes_;
  CallTree tree_;
  Table<Timing> timings_;
};

static_assert(offsetof(Recorder::Hot, gate) == FLIP_HOT_GATE &&
              offsetof(Recorder::Hot, top) == FLIP_HOT_TOP &&
              offsetof(Recorder::Hot, current) == FLIP_HOT_CURRENT &&
              offsetof(Recorder::Hot, last_cycle) == FLIP_HOT_LAST_CYCLE &&
              offsetof(Recorder::Hot, event_cycles) == FLIP_HOT_EVENT_CYCLES &&
              offsetof(Recorder::Hot, credit) == FLIP_HOT_CREDIT &&
              offsetof(Recorder::Hot, annotations) == FLIP_HOT_ANNOTATIONS &&
              offsetof(Recorder::Hot, tail.sp) == FLIP_HOT_TAIL_SP &&
              offsetof(Recorder::Hot, tail.return_address) == FLIP_HOT_TAIL_RETURN &&
              offsetof(Recorder::Hot, tail.target) == FLIP_HOT_TAIL_TARGET &&
              offsetof(Recorder::Hot, tail.timing) == FLIP_HOT_TAIL_TIMING &&
              offsetof(Recorder::Hot, paths) == FLIP_HOT_PATHS);
static_assert(offsetof(Annotations, region_depth) == FLIP_ANNOTATIONS_REGION_DEPTH &&
              offsetof(Annotations, team_number) == FLIP_ANNOTATIONS_TEAM_NUMBER &&
              offsetof(Annotations, region_keys) == FLIP_ANNOTATIONS_REGION_KEYS);
static_assert(offsetof(Recorder::Frame, sp) == FLIP_FRAME_SP &&
              offsetof(Recorder::Frame, timing) == FLIP_FRAME_TIMING &&
              sizeof(Recorder::Frame) == FLIP_FRAME_SIZE);
static_assert(offsetof(Timing, callee_key) == FLIP_TIMING_CALLEE_KEY &&
              offsetof(Timing, calls) == FLIP_TIMING_CALLS &&
              offsetof(Timing, self_cycles) == FLIP_TIMING_SELF_CYCLES &&
              offsetof(Timing, unfollowed_tail_calls) == FLIP_TIMING_UNFOLLOWED);

}  // namespace flip::runtime
