#include "runtime/services/binary/planner/planner.h"

#include <algorithm>

namespace flip::binary {
namespace {

// The ABI gives flags and the red zone no meaning at a call, but hand-written code may.
enum class EntryState { kFlagsDead, kMayMatter, kIsRead };

EntryState ExamineEntry(const CodeMap& code, uint64_t address) {
  constexpr int kMaxInstructions = 32;
  bool has_changed_flags = false;
  bool has_written_stack = false;
  for (int seen = 0; seen < kMaxInstructions; ++seen) {
    const Instruction instruction = code.InstructionAt(address);
    if (instruction.reads_stack && instruction.displacement() < 0 && !has_written_stack)
      return EntryState::kIsRead;
    if (instruction.reads_flags) return has_changed_flags ? EntryState::kMayMatter : EntryState::kIsRead;
    if (instruction.replaces_flags || instruction.is_call()) return EntryState::kFlagsDead;
    if (instruction.flow != Flow::kOnward && instruction.flow != Flow::kJump) break;
    has_changed_flags = has_changed_flags || instruction.changes_flags;
    has_written_stack = has_written_stack || instruction.writes_stack || instruction.grows_stack;
    address = instruction.flow == Flow::kJump ? instruction.target() : instruction.end();
  }
  return EntryState::kMayMatter;
}

// Counting on the way to the callee changes the flags.
bool CanCountAtCall(const CodeMap& code, const Window& window) {
  const Instruction& last = window.instructions.back();
  return last.flow == Flow::kCall && last.length == Hook::kBytes &&
         std::ranges::none_of(
             window.instructions,
             [](const Instruction& instruction) { return instruction.flow == Flow::kBranch; }) &&
         ExamineEntry(code, last.target()) != EntryState::kIsRead &&
         ExamineEntry(code, last.end()) != EntryState::kIsRead;
}

class Planner {
 public:
  Planner(const CodeFile& file, Decoder& decoder, bool with_exits) : file_(file), code_(file, decoder) {
    if (!with_exits) obstacle_to_all_timing_ = PatchObstacle::kExitsNotPlanned;
    // Nothing tells where such a sequence ends, and no part of it may move.
    if (with_exits && file.image().FindSection("__rseq_cs"))
      obstacle_to_all_timing_ = PatchObstacle::kRestartableSequence;
  }

  PlanDraft Plan() && {
    for (const Part& part : code_.parts()) {
      if (part.is_function) AddFunction(part);
      if (!part.owner) continue;
      plan_.cold_parts.push_back(
          {static_cast<uint32_t>(part.address), static_cast<uint32_t>(code_.parts()[*part.owner].address)});
    }
    for (const DirectCall& call : code_.direct_calls()) {
      // In the others, what looks like a call may be data.
      const Part& source = code_.parts()[call.source];
      if (!source.is_undecodable && !source.has_taken_labels &&
          !code_.HasTarget(call.address + 1, call.address + Hook::kBytes)) {
        AddShortcut(call.address, call.target, plan_.calls);
      }
    }
    file_.ForEachOwnSlot([&](uint64_t slot, uint64_t function) { AddShortcut(slot, function, plan_.slots); });
    return std::move(plan_);
  }

 private:
  void AddShortcut(uint64_t address, uint64_t target, std::vector<Shortcut>& shortcuts) const {
    const auto function = std::ranges::lower_bound(
        plan_.functions, target, {}, [](const PatchedFunction& known) { return known.sleds.address; });
    if (function == plan_.functions.end() || function->sleds.address != target ||
        address >= kMaxPatchAddress || plan_.hooks[function->first_hook].opcode != Hook::kJump) {
      return;
    }
    shortcuts.push_back(
        {static_cast<uint32_t>(address), static_cast<uint32_t>(function - plan_.functions.begin())});
  }

  [[nodiscard]] Windows WindowsForTiming(const Part& function, EntryState entry) const {
    if (obstacle_to_all_timing_ != PatchObstacle::kNone) return {.obstacle = obstacle_to_all_timing_};
    const std::optional<bool> starts_without_frame = code_.StackIsAsAtEntry(function, function.address);
    if (!starts_without_frame) return {.obstacle = PatchObstacle::kNoUnwindEntry};
    if (!*starts_without_frame || entry == EntryState::kIsRead || function.returns_flags)
      return {.obstacle = PatchObstacle::kOwnConvention};
    Windows windows = FindAllWindows(code_, function);
    const auto passes_more_on = [&](uint64_t exit) {
      const Instruction instruction = code_.InstructionAt(exit);
      return instruction.has_target() && ExamineEntry(code_, instruction.target()) == EntryState::kIsRead;
    };
    for (const Window& window : windows.list) {
      if (std::ranges::any_of(window.exits, passes_more_on))
        return {.obstacle = PatchObstacle::kOwnConvention};
    }
    return windows;
  }

  void AddFunction(const Part& function) {
    const auto address = static_cast<uint32_t>(function.address);
    const Windows counting = FindEntryWindow(code_, function);
    if (counting.obstacle != PatchObstacle::kNone)
      return plan_.skipped.push_back({address, counting.obstacle});

    const EntryState entry = ExamineEntry(code_, address);
    const Windows timing = WindowsForTiming(function, entry);
    const auto first_sled = static_cast<uint32_t>(plan_.sleds.size());
    const auto first_hook = static_cast<uint32_t>(plan_.hooks.size());
    if (timing.obstacle == PatchObstacle::kNone) {
      assembler_.AddEntry(timing.list.front(), false);
      for (const Window& window : std::span(timing.list).subspan(1)) assembler_.AddExit(window);
    } else if (const Window& window = counting.list.front(); CanCountAtCall(code_, window)) {
      assembler_.AddCountingCall(window.instructions.back());
    } else {
      assembler_.AddEntry(Lengthened(code_, function, window), entry != EntryState::kFlagsDead);
    }
    plan_.functions.push_back(
        {.sleds = {address, first_sled, static_cast<uint32_t>(plan_.sleds.size()) - first_sled},
         .first_hook = first_hook,
         .hook_count = static_cast<uint32_t>(plan_.hooks.size()) - first_hook,
         .obstacle_to_timing = timing.obstacle});
  }

  const CodeFile& file_;
  CodeMap code_;
  PatchObstacle obstacle_to_all_timing_ = PatchObstacle::kNone;
  PlanDraft plan_;
  StubAssembler assembler_{plan_};
};

}  // namespace

PlanDraft PlanPatches(const CodeFile& file, bool with_exits, Decoder& decoder) {
  file.RequireMovableCode();
  return Planner(file, decoder, with_exits).Plan();
}

}  // namespace flip::binary
