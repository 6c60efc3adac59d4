#include "runtime/record/logical_stack.h"

#include <algorithm>

#include "runtime/modules/branches.h"
#include "runtime/modules/interpreter.h"
#include "runtime/record/recorder.h"

namespace flip::runtime {
namespace {

using Frames = std::span<const StackFrame>;

// A stale ticket could otherwise lead in a circle.
constexpr int kMaxNestedTeams = 16;

OpenMpPart PartOf(const StackFrame& frame) {
  if (frame.id != kNoFunction || format::IsMarker(frame.function)) return OpenMpPart::kProgram;
  return Modules()[format::ModuleOf(frame.function)]->openmp_part.load(std::memory_order_relaxed);
}

// The frame through which the program has entered the runtime, if that is where the thread is.
const StackFrame* RuntimeEntry(Frames frames) {
  const StackFrame* entry = nullptr;
  for (const StackFrame& frame : frames) {
    const OpenMpPart part = PartOf(frame);
    if (part == OpenMpPart::kProgram) break;
    if (part == OpenMpPart::kRuntime) entry = &frame;
  }
  return entry;
}

Frames WithoutThreadStart(Frames frames) {
  while (!frames.empty() && PartOf(frames.back()) != OpenMpPart::kProgram)
    frames = frames.first(frames.size() - 1);
  return frames;
}

// Adds frames from the innermost on.
class PathBuilder {
 public:
  PathBuilder(std::span<StackFrame> buffer, Unwinder& unwinder) : buffer_(buffer), unwinder_(unwinder) {}

  void Add(const StackFrame& frame) {
    if (!full()) buffer_[size_++] = frame;
  }
  void AddLabel(FunctionId label) { Add({Functions()[label].key, label}); }
  void Clear() { size_ = 0; }

  // Regions that were begun beyond the end of an incomplete stack are left out.
  void AddThread(const Recorder& owner, Frames frames, uint32_t region_depth, bool complete) {
    const auto& regions = owner.annotations().regions;
    auto next = frames.begin();
    for (size_t i = std::min<size_t>(region_depth, regions.size()); i-- > 0;) {
      const OpenRegion region = regions[i];
      const FunctionKey opener = unwinder_.FunctionAtCall(region.pc);
      while (next != frames.end() &&
             (!Encloses(*next, region, opener, owner) || IsCallBack({next, frames.end()}, region, owner))) {
        AddUnlessRuntime(*next++);
      }
      if (next == frames.end() && !complete) return;
      AddLabel(region.label);
    }
    while (next != frames.end()) AddUnlessRuntime(*next++);
  }

  // Tail calls have taken functions off the stack that `node` knows of. So from its function on, which is
  // looked for at `first` and beyond, the path is that of the node.
  void EndWith(const CallTree& tree, NodeIndex node, size_t first) {
    const Frames later = frames().subspan(first);
    const auto joint = std::ranges::find(later, tree[node].function, &StackFrame::function);
    if (joint == later.end()) return;
    size_ = first + (joint - later.begin()) + 1;
    buffer_[size_ - 1].may_lack_tail_callers = tree[node].may_lack_tail_callers;
    while ((node = tree[node].parent) != CallTree::kRoot) {
      Add({.function = tree[node].function,
           .id = FunctionStartingAt(tree[node].function),
           .may_lack_tail_callers = tree[node].may_lack_tail_callers});
    }
  }

  [[nodiscard]] bool full() const { return size_ == buffer_.size(); }
  [[nodiscard]] Frames frames() const { return buffer_.first(size_); }

 private:
  // The function that began a region may have returned, and others may lie where its callers were.
  static bool Encloses(const StackFrame& frame, const OpenRegion& region, FunctionKey opener,
                       const Recorder& owner) {
    return frame.cfa > std::max(region.sp, region.frame_sp + 1) &&
           (frame.function == opener ||
            owner.tree().FindOnPath(owner.annotations().origins[region.label], frame.function) != nullptr);
  }

  // Whether code inside the region has called the interpreter again, perhaps from above where the region
  // began.
  static bool IsCallBack(Frames frames, const OpenRegion& region, const Recorder& owner) {
    const NodeIndex origin = owner.annotations().origins[region.label];
    return frames.size() > 1 && IsInterpreter(frames[0].function) && origin != CallTree::kRoot &&
           owner.tree().FindOnPath(origin, frames[1].function) == nullptr;
  }

  void AddUnlessRuntime(const StackFrame& frame) {
    if (PartOf(frame) != OpenMpPart::kRuntime) Add(frame);
  }

  std::span<StackFrame> buffer_;
  Unwinder& unwinder_;
  size_t size_ = 0;
};

// Returns false if the region is over. Unless the caller keeps it from ending, the opener's stack may vanish.
bool AddOpeners(PathBuilder& path, Unwinder& unwinder, Ticket team, bool may_end, Trail* trail = nullptr) {
  const size_t own_frames = path.frames().size();
  Ticket ticket = team;
  for (int level = 0; level < kMaxNestedTeams && ticket.running(); ++level) {
    const Fork& fork = ticket.fork();
    const Recorder& opener = *fork.opener;
    const Stack stack = unwinder.Walk({.registers = fork.registers,
                                       .pc_is_return_address = true,
                                       .own_stack = may_end ? AddressRange{} : opener.stack(),
                                       .callee = TailChain::kIntoFlip,
                                       .trail = trail});
    ticket = opener.annotations().team;
    if (trail != nullptr && (ticket || !stack.complete())) trail->GiveUp();
    path.AddThread(opener, ticket ? WithoutThreadStart(stack.frames) : stack.frames, fork.open_regions, true);
    if (!stack.complete()) path.Add({FunctionKey::kUnknownCallers, kNoFunction});
  }
  if (!team.running()) return false;
  // The Fork may serve the next region by now, but always one of the same thread.
  const CallTree& tree = team.fork().opener->tree();
  const NodeIndex node = team.fork().timing->node;
  if (tree.HasTailCall(node)) path.EndWith(tree, node, own_frames);
  return true;
}

// A task may run inside a wait, and is not waiting when it calls the runtime itself.
const Wait* CurrentWait(const Annotations& notes, Frames program) {
  const uint32_t depth = notes.wait_depth;
  if (depth == 0 || depth > notes.waits.size()) return nullptr;
  const Wait& wait = notes.waits[depth - 1];
  return program.empty() || program.front().cfa > wait.sp ? &wait : nullptr;
}

Stack BuildPath(const Recorder& recorder, Unwinder& unwinder, const Stack& real, StackUse use,
                std::span<StackFrame> buffer, bool team_may_end) {
  const Annotations& notes = recorder.annotations();
  if (notes.region_depth == 0 && !uses_openmp.load(std::memory_order_relaxed)) return real;

  Frames frames = real.frames;
  const StackFrame* runtime_entry = RuntimeEntry(frames);
  if (runtime_entry != nullptr) frames = frames.subspan(runtime_entry + 1 - frames.data());
  const bool is_worker = notes.team && real.complete();
  if (is_worker) frames = WithoutThreadStart(frames);

  PathBuilder path(buffer, unwinder);
  if (runtime_entry != nullptr && use == StackUse::kSample) {
    if (const Wait* wait = CurrentWait(notes, frames)) {
      path.AddLabel(wait->label);
    } else if (!frames.empty()) {
      path.Add(*runtime_entry);
    }
  }
  path.AddThread(recorder, frames, notes.region_depth, real.complete());
  if (is_worker && !AddOpeners(path, unwinder, notes.team, team_may_end) && frames.empty()) {
    path.Clear();
    if (use == StackUse::kSample) path.AddLabel(kIdleLabel);
  }
  return {path.frames(), path.full() ? Stack::End::kTooDeep : real.end, real.in_signal_handler};
}

}  // namespace

Stack LogicalStack(const Recorder& recorder, Unwinder& unwinder, const Stack& real, StackUse use) {
  Annotations& notes = recorder.annotations();
  return BuildPath(recorder, unwinder, real, use, notes.logical_frames, notes.at_end_of_team);
}

Stack PathOfOpeners(const Recorder& worker, Unwinder& unwinder, Trail& trail) {
  Annotations& notes = worker.annotations();
  PathBuilder path(notes.logical_frames, unwinder);
  const bool is_running = AddOpeners(path, unwinder, notes.team, notes.at_end_of_team, &trail);
  return {path.frames(), is_running && !path.full() ? Stack::End::kFirstFrame : Stack::End::kCutShort};
}

Stack LogicalStackOfOther(const Recorder& recorder, Unwinder& unwinder, const Stack& real,
                          std::span<StackFrame> buffer) {
  return BuildPath(recorder, unwinder, real, StackUse::kSample, buffer, true);
}

}  // namespace flip::runtime
