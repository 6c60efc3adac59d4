#include "runtime/services/regions/regions.h"

#include <algorithm>

#include "runtime/control/recording_switch.h"
#include "runtime/life/loading/module_events.h"
#include "runtime/life/profiler.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/recording.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/regions/labels.h"

namespace flip::runtime {
namespace {

constexpr uint32_t kMaxDepth = std::tuple_size_v<decltype(Annotations::regions)>;

constinit thread_local const Annotations* before_fork [[gnu::tls_model("initial-exec")]] = nullptr;

// A name for a message to the terminal.
FixedText<128> Quoted(FunctionId label) {
  constexpr size_t kShownBytes = 100;
  FixedText<128> text("'");
  for (const char byte : NameOf(label).substr(0, kShownBytes))
    text.Append(byte >= ' ' && byte <= '~' ? std::string_view(&byte, 1) : "?");
  text.Append("'");
  return text;
}

// True once for each region, and for so few that other warnings still find room.
bool TakeWarning(FunctionId label) {
  constexpr uint32_t kMaxWarnings = 10;
  static constinit std::atomic<uint32_t> warnings = 0;
  std::atomic<bool>& warned = label_heads[label].warned;
  return !warned && !warned.exchange(true) && warnings++ < kMaxWarnings;
}

// The depth comes first, so that a signal handler's regions go above this one.
[[gnu::always_inline]] inline OpenRegion& Push(Annotations& notes, FunctionId label, const char* literal,
                                               size_t size, const Registers& caller) {
  OpenRegion& region = notes.regions[notes.region_depth++];
  std::atomic_signal_fence(std::memory_order_seq_cst);
  region.label = label;
  region.literal_size = size;
  region.literal = literal;
  region.pc = caller.pc;
  region.sp = caller.sp;
  region.frame_sp = 0;
  return region;
}

void Pop(ThreadState& thread, const Registers& caller, bool was_ended) {
  Annotations& notes = thread.recorder.annotations();
  const OpenRegion& region = notes.regions[notes.region_depth - 1];
  const bool popped = region.frame_sp != 0 && OnLabelEvent(thread, caller.sp, [&](uint64_t now) {
                        thread.labels.EndRegion(region, caller, now);
                        const bool is_iteration = was_ended && label_heads[region.label].is_phase &&
                                                  IsRecording() && region.switches == RecordingSwitches();
                        if (is_iteration) AddIteration(region.label, now - std::min(now, region.begin_cycle));
                        --notes.region_depth;
                        return false;
                      });
  if (!popped) --notes.region_depth;
}

// The program has jumped out of the regions that were too deep to keep.
void ForgetSkippedDepth(Annotations& notes, const Registers& caller) {
  if (notes.region_depth > kMaxDepth && caller.sp > notes.regions.back().sp) notes.region_depth = kMaxDepth;
}

// A region that is begun again by the same code, and no deeper in the stack, is not a recursion.
void CloseIfAbandoned(ThreadState& thread, FunctionId label, const Registers& caller) {
  Annotations& notes = thread.recorder.annotations();
  if (label == kOtherRegionsLabel || notes.region_depth > kMaxDepth) return;
  const std::span<const OpenRegion> open = std::span(notes.regions).first(notes.region_depth);
  const auto abandoned = std::ranges::find_if(open, [&](const OpenRegion& region) {
    return region.label == label && region.pc == caller.pc && region.sp <= caller.sp;
  });
  if (abandoned == open.end()) return;
  while (notes.region_depth > abandoned - open.begin()) Pop(thread, caller, false);
  if (TakeWarning(label)) {
    Warn({"region ", Quoted(label).view(),
          " began again without having ended, so it was ended then; end it on every way out"});
  }
}

// Null if the call is to be ignored.
ThreadState* RegionThread() {
  ThreadState* thread = StartIfNeeded() ? EventThread() : nullptr;
  return thread != nullptr && thread->status != ThreadState::Status::kScratch ? thread : nullptr;
}

FLIP_COUNTING_CODE [[gnu::noinline]] void BeginInGeneral(const char* name, size_t size, bool is_phase,
                                                         uintptr_t pc, uintptr_t sp, uintptr_t fp) {
  ThreadState* thread = RegionThread();
  if (thread == nullptr) return;
  SettleMeters(*thread, sp);
  const Registers caller{.pc = pc, .sp = sp, .fp = fp};
  Recorder& recorder = thread->recorder;
  Annotations& notes = recorder.annotations();
  const FunctionId label = LabelOfRegion(*thread, {name, size});
  if (is_phase && !label_heads[label].is_phase) label_heads[label].is_phase = true;
  CountLabel(*thread, label);

  const bool timed = IsTimed(label);
  ForgetSkippedDepth(notes, caller);
  if (timed || notes.region_depth == kMaxDepth) CloseIfAbandoned(*thread, label, caller);
  if (notes.region_depth >= kMaxDepth) {
    ++notes.region_depth;
    return;
  }
  const char* literal = LabelOfLiteral(name, size) == label ? name : nullptr;
  const auto begin = [&](uint64_t now) {
    if (!timed) {
      const Node* node = recorder.FindNode(caller);
      Push(notes, label, literal, size, caller);
      // The root would mean "not yet".
      if (node != nullptr) node = recorder.NodeUnder(*node, label);
      if (node != nullptr) notes.origins[label] = node->index;
      return true;
    }
    const bool is_new = thread->labels.BeginLabel(label, caller, now);
    OpenRegion& region = Push(notes, label, literal, size, caller);
    if (recorder.current().function != label) return is_new;
    notes.origins[label] = recorder.current().node;
    region.begin_cycle = is_new ? Cycles() : now;
    region.switches = RecordingSwitches();
    region.outlived_until = 0;
    region.frame_sp = recorder.innermost_frame().sp;
    return is_new;
  };
  if ((!timed && notes.origins[label] != 0) || !OnLabelEvent(*thread, sp, begin))
    Push(notes, label, literal, size, caller);
}

FLIP_COUNTING_CODE [[gnu::noinline]] void EndInGeneral(const char* name, size_t size, uintptr_t pc,
                                                       uintptr_t sp) {
  ThreadState* thread = RegionThread();
  if (thread == nullptr) return;
  SettleMeters(*thread, sp);
  const Registers caller{.pc = pc, .sp = sp};
  Annotations& notes = thread->recorder.annotations();
  ForgetSkippedDepth(notes, caller);
  if (notes.region_depth > kMaxDepth) {
    --notes.region_depth;
    return;
  }

  const FunctionId label = LabelOfRegion(*thread, {name, size});
  uint32_t depth = notes.region_depth;
  while (depth > 0 && notes.regions[depth - 1].label != label) --depth;
  if (depth == 0) {
    if (TakeWarning(label)) {
      Warn({"region ", Quoted(label).view(),
            " was ended but is not open on this thread, so the end is ignored; check the name"});
    }
    return;
  }
  while (notes.region_depth > depth) {
    const FunctionId inner = notes.regions[notes.region_depth - 1].label;
    Pop(*thread, caller, false);
    if (TakeWarning(inner)) {
      Warn({"region ", Quoted(label).view(), " was ended while ", Quoted(inner).view(),
            " was still open, so both were ended; end the inner one first"});
    }
  }
  Pop(*thread, caller, true);
}

// All that a counted region with a literal name costs.
template <bool kIsPhase>
[[gnu::always_inline]] inline void Begin(const char* name, size_t size, const Registers& caller) {
  ThreadState* thread = current_thread;
  const FunctionId label = LabelOfLiteral(name, size);
  if (label != 0 && thread != nullptr && !IsTimed(label) && (!kIsPhase || label_heads[label].is_phase)) {
    Annotations& notes = thread->recorder.annotations();
    if (notes.origins[label] != 0 && notes.region_depth < kMaxDepth) [[likely]] {
      CountLabel(*thread, label);
      Push(notes, label, name, size, caller);
      return;
    }
  }
  BeginInGeneral(name, size, kIsPhase, caller.pc, caller.sp, caller.fp);
}

void RememberRegionsForChild() {
  before_fork = current_thread != nullptr ? &current_thread->recorder.annotations() : nullptr;
}

// Regions that were open at the fork go on. The child's state is new, so they do so as counted ones.
void InheritRegions(Profiler& /*profiler*/) {
  ResetLabelsInChild();
  if (before_fork == nullptr || current_thread == nullptr) return;
  Annotations& notes = current_thread->recorder.annotations();
  if (&notes == before_fork) return;
  for (uint32_t i = 0; i < std::min(before_fork->region_depth, kMaxDepth); ++i) {
    notes.regions[i] = before_fork->regions[i];
    notes.regions[i].frame_sp = 0;
  }
  notes.region_depth = before_fork->region_depth;
}

void Start(Profiler& profiler) { StartLabels(profiler.patcher().orders()); }

}  // namespace

bool StartIfNeeded() {
  if (!LabelsAreStarted()) StartWithoutSleds();
  return LabelsAreStarted();
}

FLIP_COUNTING_CODE void BeginRegion(const char* name, size_t size) {
  Begin<false>(name, size, FLIP_CALLER_REGISTERS());
}

FLIP_COUNTING_CODE void BeginPhase(const char* name, size_t size) {
  Begin<true>(name, size, FLIP_CALLER_REGISTERS());
}

FLIP_COUNTING_CODE void EndRegion(const char* name, size_t size) {
  if (const ThreadState* thread = current_thread; thread != nullptr && name != nullptr) {
    Annotations& notes = thread->recorder.annotations();
    if (const uint32_t top = notes.region_depth - 1; top < kMaxDepth) {
      const OpenRegion& region = notes.regions[top];
      if (region.literal == name && region.literal_size == size && region.frame_sp == 0) [[likely]] {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        notes.region_depth = top;
        return;
      }
    }
  }
  EndInGeneral(name, size, reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
               reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()));
}

constinit Service regions_service = {.started = Start,
                                     .reset = ResetIterations,
                                     .before_fork = RememberRegionsForChild,
                                     .in_child = InheritRegions,
                                     .add_records = AddLabelRecords};

}  // namespace flip::runtime
