#include "runtime/services/regions/regions.h"

#include <algorithm>
#include <optional>

#include "runtime/control/recording_switch.h"
#include "runtime/life/loading/module_events.h"
#include "runtime/life/profiler.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/recording.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/regions/labels.h"

namespace flip::runtime {

extern Service regions_service;

namespace {

constexpr uint32_t kMaxDepth = std::tuple_size_v<decltype(Annotations::regions)>;

// A range has its owner in place of a literal, and this size.
constexpr uint32_t kSizeOfRange = UINT32_MAX;
constexpr RangeOwner kApi = 0;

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
  const uint32_t index = notes.region_depth++;
  OpenRegion& region = notes.regions[index];
  std::atomic_signal_fence(std::memory_order_seq_cst);
  region.label = label;
  region.literal_size = size;
  region.literal = literal;
  region.pc = caller.pc;
  region.sp = caller.sp;
  region.frame_sp = 0;
  notes.NoteRegion(index, label, caller.pc);
  return region;
}

RangeOwner OwnerOf(const OpenRegion& region) {
  return region.literal_size == kSizeOfRange ? reinterpret_cast<RangeOwner>(region.literal) : kApi;
}

// The index of that owner's innermost region from `first` on, if it has any.
std::optional<uint32_t> InnermostOf(RangeOwner owner, const Annotations& notes, uint32_t first) {
  for (uint32_t index = notes.region_depth; index-- > first;) {
    if (OwnerOf(notes.regions[index]) == owner) return index;
  }
  return std::nullopt;
}

// Those of other owners that were begun inside it go on.
void Close(ThreadState& thread, uint32_t index, const Registers& caller, bool was_ended) {
  Annotations& notes = thread.recorder.annotations();
  const OpenRegion& region = notes.regions[index];
  const auto remove = [&] {
    for (uint32_t next = index + 1; next < notes.region_depth; ++next) {
      const OpenRegion& moved = notes.regions[next - 1] = notes.regions[next];
      notes.NoteRegion(next - 1, moved.label, moved.pc);
    }
    --notes.region_depth;
  };
  const bool popped = region.frame_sp != 0 && OnLabelEvent(thread, caller.sp, [&](uint64_t now) {
                        thread.labels.EndRegion(region, caller, now);
                        const bool is_iteration = was_ended && label_heads[region.label].is_phase &&
                                                  IsRecording() && region.switches == RecordingSwitches();
                        if (is_iteration) AddIteration(region.label, now - std::min(now, region.begin_cycle));
                        remove();
                        return false;
                      });
  if (!popped) remove();
}

// The program has jumped out of the regions that were too deep to keep.
void ForgetSkippedDepth(Annotations& notes, const Registers& caller) {
  if (notes.region_depth > kMaxDepth && caller.sp > notes.regions.back().sp) notes.region_depth = kMaxDepth;
}

// A region that is begun again by the same code, and no deeper in the stack, is not a recursion.
void CloseIfAbandoned(ThreadState& thread, FunctionId label, RangeOwner owner, const Registers& caller) {
  Annotations& notes = thread.recorder.annotations();
  if (label == kOtherRegionsLabel || notes.region_depth > kMaxDepth) return;
  const std::span<const OpenRegion> open = std::span(notes.regions).first(notes.region_depth);
  const auto abandoned = std::ranges::find_if(open, [&](const OpenRegion& region) {
    return region.label == label && OwnerOf(region) == owner && region.pc == caller.pc &&
           region.sp <= caller.sp;
  });
  if (abandoned == open.end()) return;
  while (const auto index = InnermostOf(owner, notes, abandoned - open.begin()))
    Close(thread, *index, caller, false);
  if (owner == kApi && TakeWarning(label)) {
    Warn({"region ", Quoted(label).view(),
          " began again without having ended, so it was ended then; end it on every way out"});
  }
}

// Null if the call is to be ignored.
[[gnu::always_inline]] inline ThreadState* RegionThread() {
  ThreadState* thread = current_thread;
  if (thread == nullptr || !LabelsAreStarted()) [[unlikely]]
    thread = StartIfNeeded() ? EventThread() : nullptr;
  return thread != nullptr && thread->status != ThreadState::Status::kScratch ? thread : nullptr;
}

// Returns its timing, or null if it is only counted.
FLIP_COUNTING_CODE [[gnu::noinline]] const Timing* Open(ThreadState* thread, FunctionId label,
                                                        const char* literal, size_t size,
                                                        const Registers& caller) {
  Recorder& recorder = thread->recorder;
  Annotations& notes = recorder.annotations();
  CountLabel(*thread, label);

  const bool timed = IsTimed(label);
  const RangeOwner owner = size == kSizeOfRange ? reinterpret_cast<RangeOwner>(literal) : kApi;
  if (owner == kApi) ForgetSkippedDepth(notes, caller);
  if ((owner == kApi || owner >= kWithinOneCall) && (timed || notes.region_depth == kMaxDepth))
    CloseIfAbandoned(*thread, label, owner, caller);
  if (notes.region_depth >= kMaxDepth) {
    if (timed) thread->recorder.NoteLostEvent();
    ++notes.region_depth;
    return nullptr;
  }
  const Timing* timing = nullptr;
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
    timing = &recorder.current();
    return is_new;
  };
  if ((!timed && notes.origins[label] != 0) || !OnLabelEvent(*thread, caller.sp, begin))
    Push(notes, label, literal, size, caller);
  return timing;
}

FLIP_COUNTING_CODE [[gnu::noinline]] void BeginInGeneral(const char* name, size_t size, bool is_phase,
                                                         uintptr_t pc, uintptr_t sp, uintptr_t fp) {
  ThreadState* thread = RegionThread();
  if (thread == nullptr) return;
  SettleMeters(*thread, sp);
  const FunctionId label = LabelOfRegion(*thread, {name, size});
  if (is_phase && !label_heads[label].is_phase) label_heads[label].is_phase = true;
  const bool is_literal = LabelOfLiteral(name, size) == label;
  Open(thread, label, is_literal ? name : nullptr, is_literal ? size : 0, {.pc = pc, .sp = sp, .fp = fp});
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
  while (depth > 0 && (notes.regions[depth - 1].label != label || OwnerOf(notes.regions[depth - 1]) != kApi))
    --depth;
  if (depth == 0) {
    if (TakeWarning(label)) {
      Warn({"region ", Quoted(label).view(),
            " was ended but is not open on this thread, so the end is ignored; check the name"});
    }
    return;
  }
  while (const auto index = InnermostOf(kApi, notes, depth)) {
    const FunctionId inner = notes.regions[*index].label;
    Close(*thread, *index, caller, false);
    if (TakeWarning(inner)) {
      Warn({"region ", Quoted(label).view(), " was ended while ", Quoted(inner).view(),
            " was still open, so both were ended; end the inner one first"});
    }
  }
  Close(*thread, depth - 1, caller, true);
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

// Kokkos passes each name in a new string. Its length and three of its bytes usually tell which it is.
[[gnu::always_inline]] inline FunctionId LabelOfRange(ThreadState& thread, std::string_view name) {
  static constinit std::array<std::atomic<uint16_t>, 1024> guesses{};
  if (const FunctionId label = LabelOfLiteral(name.data(), name.size())) return label;
  if (name.empty()) return LabelOfRegion(thread, name);
  const auto byte = [&](size_t index) { return uint64_t{static_cast<uint8_t>(name[index])}; };
  const uint64_t sketch =
      name.size() << 24 | byte(0) << 16 | byte(name.size() / 2) << 8 | byte(name.size() - 1);
  std::atomic<uint16_t>& guess = guesses[Scatter(sketch) % guesses.size()];
  FunctionId label = guess.load(std::memory_order_acquire);
  if (label != 0 && HasName(label, name)) return label;
  label = LabelOfRegion(thread, name);
  // A literal is to be found by its address.
  if (LabelOfLiteral(name.data(), name.size()) == 0) guess.store(label, std::memory_order_release);
  return label;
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

// An open phase as a tick first saw it, by its depth.
struct SeenIteration {
  FunctionId label;
  uint32_t switches;
  uint64_t number;
  uint64_t since_cycle;
};
using SeenIterations = std::array<SeenIteration, 16>;

// The rare long iteration of a phase that is too hot to time is the one that users look for.
void WatchIterations(ThreadState& thread) {
  const Annotations& notes = thread.recorder.annotations();
  auto& seen = thread.slot<SeenIterations>(regions_service);
  for (uint32_t depth = 0; depth < std::min<size_t>(notes.region_depth, seen.size()); ++depth) {
    const FunctionId label = notes.regions[depth].label;
    if (!label_heads[label].is_phase || !IsRecording()) continue;
    const SeenIteration now{label, RecordingSwitches(), thread.calls()[label], Cycles()};
    SeenIteration& before = seen[depth];
    if (before.label == label && before.number == now.number && before.switches == now.switches) {
      NoteLongIteration(label, now.since_cycle - std::min(now.since_cycle, before.since_cycle));
    } else {
      before = now;
    }
  }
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

FLIP_COUNTING_CODE BegunRange BeginRange(std::string_view name, RangeOwner owner, const Registers& caller) {
  ThreadState* thread = RegionThread();
  if (thread == nullptr) return {};
  SettleMeters(*thread, caller.sp);
  const FunctionId label = LabelOfRange(*thread, name);
  const auto* literal = reinterpret_cast<const char*>(owner);
  Annotations& notes = thread->recorder.annotations();
  if (IsTimed(label) || notes.origins[label] == 0 || notes.region_depth >= kMaxDepth)
    return {label, Open(thread, label, literal, kSizeOfRange, caller)};
  CountLabel(*thread, label);
  Push(notes, label, literal, kSizeOfRange, caller);
  return {label};
}

FLIP_COUNTING_CODE bool EndRange(RangeOwner owner, const Registers& caller) {
  ThreadState* thread = current_thread;
  if (thread == nullptr) return false;
  Annotations& notes = thread->recorder.annotations();
  const uint32_t depth = notes.region_depth;
  if (depth == 0) return false;
  SettleMeters(*thread, caller.sp);
  if (depth > kMaxDepth ||
      (OwnerOf(notes.regions[depth - 1]) == owner && notes.regions[depth - 1].frame_sp == 0)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    notes.region_depth = depth - 1;
    return true;
  }
  const std::optional<uint32_t> index = InnermostOf(owner, notes, 0);
  if (index) Close(*thread, *index, caller, true);
  return index.has_value();
}

constinit Service regions_service = {.slot_bytes = sizeof(SeenIterations),
                                     .started = Start,
                                     .tick = WatchIterations,
                                     .reset = ResetIterations,
                                     .before_fork = RememberRegionsForChild,
                                     .in_child = InheritRegions,
                                     .add_records = AddLabelRecords};

}  // namespace flip::runtime
