#include "runtime/services/binary/planner/windows.h"

#include <algorithm>
#include <optional>
#include <span>

namespace flip::binary {
namespace {

using Code = std::span<const Instruction>;

struct Cover {
  size_t first = 0;
  size_t end = 0;
  PatchObstacle obstacle = PatchObstacle::kNone;
};

bool CanMove(const Instruction& instruction) {
  // A stub pushes the return address before it looks at the call's operand.
  if (instruction.flow == Flow::kIndirectCall && instruction.reads_stack) return false;
  if (instruction.has_target() && instruction.target() >= kMaxPatchAddress) return false;
  if (instruction.is_rip_relative && instruction.rip_operand() >= kMaxPatchAddress) return false;
  return !instruction.is_pinned;
}

bool IsDeadPadding(const CodeMap& map, uint64_t begin, uint64_t end) {
  if (map.HasTarget(begin, end)) return false;
  while (begin < end) {
    const Instruction instruction = map.InstructionAt(begin);
    if (!instruction.is_padding) return false;
    begin = instruction.end();
  }
  return true;
}

// The fewest instructions from `first` on that include `last` and have room for a hook.
Cover CoverFrom(const CodeMap& map, Code code, size_t first, size_t last) {
  const uint64_t start = code[first].address;
  const auto refuse = [](PatchObstacle obstacle) { return Cover{.obstacle = obstacle}; };
  for (size_t index = first; index < code.size(); ++index) {
    const Instruction& instruction = code[index];
    if (map.HasTarget(std::max(instruction.address, start + 1), instruction.end()))
      return refuse(PatchObstacle::kBranchInside);
    if (!CanMove(instruction) || instruction.end() - start > kStepDistance)
      return refuse(PatchObstacle::kUnmovable);
    if (index >= last && instruction.end() - start >= Hook::kBytes) return {first, index + 1};
    if (instruction.is_call()) return refuse(PatchObstacle::kBranchInside);
    if (!instruction.ends_flow()) continue;
    if (index >= last && IsDeadPadding(map, instruction.end(), start + Hook::kBytes))
      return {first, index + 1};
    return refuse(index + 1 < code.size() ? PatchObstacle::kBranchInside : PatchObstacle::kTooShort);
  }
  return refuse(PatchObstacle::kTooShort);
}

// endbr64 stays where indirect calls expect it.
Cover CoverEntry(const CodeMap& map, Code code) {
  if (!code.front().is_landing_mark) return CoverFrom(map, code, 0, 0);
  if (code.size() == 1) return {.obstacle = PatchObstacle::kTooShort};
  if (map.HasTarget(code[0].address + 1, code[1].address + 1))
    return {.obstacle = PatchObstacle::kBranchInside};
  return CoverFrom(map, code, 1, 1);
}

// Grows backwards from the exit, and joins the window before it if they meet.
bool CoverExit(const CodeMap& map, Code code, size_t exit, std::vector<Cover>& covers) {
  const size_t taken = covers.empty() ? 0 : covers.back().end;
  if (exit < taken) return true;
  // The hook before may reach into padding.
  const uint64_t free = covers.empty() ? 0 : code[covers.back().first].address + Hook::kBytes;
  for (size_t back = 0; back <= exit - taken && code[exit - back].address >= free; ++back) {
    const size_t first = exit - back;
    if (const Cover cover = CoverFrom(map, code, first, exit); cover.obstacle == PatchObstacle::kNone) {
      covers.push_back(cover);
      return true;
    }
    if (code[exit].address - code[first].address >= Hook::kBytes) return false;
  }
  if (covers.empty()) return false;
  covers.back() = CoverFrom(map, code, covers.back().first, exit);
  return covers.back().obstacle == PatchObstacle::kNone;
}

bool IsInside(const CodeMap& map, const Part& function, uint64_t address) {
  return function.Contains(address) || std::ranges::any_of(function.cold_parts, [&](size_t part) {
           return map.parts()[part].Contains(address);
         });
}

// Whether an indirect jump that has no frame around it is a tail call, rather than a switch.
std::optional<bool> IsTailCall(const Part& function, Code code, size_t index) {
  if (!function.has_table_targets || code[index].is_rip_relative) return true;
  if (index > 0 && code[index - 1].shrinks_stack) return true;
  if (code[index].is_indexed || (index > 0 && code[index - 1].adds_registers)) return false;
  return std::nullopt;
}

// Empty if that cannot be told.
std::optional<bool> IsExit(const CodeMap& map, const Part& function, const Part& part, Code code,
                           size_t index) {
  const Instruction& instruction = code[index];
  const bool jumps_out =
      instruction.has_target() && !instruction.is_call() && !IsInside(map, function, instruction.target());
  if (!jumps_out && instruction.flow != Flow::kIndirectJump) return instruction.flow == Flow::kReturn;
  const std::optional<bool> has_no_frame = map.StackIsAsAtEntry(part, instruction.address);
  if (!has_no_frame) return std::nullopt;
  if (*has_no_frame) return jumps_out ? true : IsTailCall(function, code, index);
  // Compilers branch to the end of a function where they have proved that they never will.
  if (jumps_out && instruction.target() != part.end) return std::nullopt;
  return false;
}

bool RunsOffItsEnd(Code code) {
  // A call that never returns, or a landing pad that is never reached, may be followed by a no-op.
  while (!code.empty() && code.back().is_padding) code = code.first(code.size() - 1);
  return !code.empty() && !code.back().ends_flow() && !code.back().is_call();
}

bool HasUnreachedCode(const CodeMap& map, const Part& part) {
  bool is_reached = true;
  for (const Instruction& instruction : map.InstructionsOf(part)) {
    is_reached = is_reached || map.HasTarget(instruction.address, instruction.end());
    if (!is_reached && !instruction.is_padding && instruction.flow != Flow::kTrap) return true;
    is_reached = is_reached && !instruction.ends_flow();
  }
  return false;
}

// Code that nothing is seen to lead to betrays a jump table of an unknown form.
bool MayJumpToUnknownLabels(const CodeMap& map, const Part& function) {
  return function.has_indirect_jump && (function.has_taken_labels || HasUnreachedCode(map, function) ||
                                        std::ranges::any_of(function.cold_parts, [&](size_t part) {
                                          return HasUnreachedCode(map, map.parts()[part]);
                                        }));
}

PatchObstacle AddWindows(const CodeMap& map, const Part& function, const Part& part,
                         std::vector<Window>& list) {
  const std::vector<Instruction> code = map.InstructionsOf(part);
  if (RunsOffItsEnd(code)) return PatchObstacle::kUnclearExit;
  std::vector<Cover> covers;
  if (&part == &function) covers.push_back(CoverEntry(map, code));
  std::vector<size_t> exits;
  for (size_t index = 0; index < code.size(); ++index) {
    const std::optional<bool> is_exit = IsExit(map, function, part, code, index);
    if (!is_exit) return PatchObstacle::kUnclearExit;
    if (!*is_exit) continue;
    if (!CoverExit(map, code, index, covers)) return PatchObstacle::kNoRoomAtExit;
    exits.push_back(index);
  }
  auto exit = exits.begin();
  for (const Cover& cover : covers) {
    Window& window = list.emplace_back();
    window.instructions.assign(code.begin() + cover.first, code.begin() + cover.end);
    for (; exit != exits.end() && *exit < cover.end; ++exit) window.exits.push_back(code[*exit].address);
  }
  return PatchObstacle::kNone;
}

}  // namespace

Windows FindEntryWindow(const CodeMap& code, const Part& function) {
  constexpr uint64_t kLandingMarkBytes = 4;
  if (function.is_undecodable) return {.obstacle = PatchObstacle::kUndecodable};
  if (function.loops_to_entry) return {.obstacle = PatchObstacle::kLoopsToEntry};
  const std::vector<Instruction> start = code.InstructionsOf(function, kLandingMarkBytes + Hook::kBytes);
  const Cover cover = CoverEntry(code, start);
  if (cover.obstacle != PatchObstacle::kNone) return {.obstacle = cover.obstacle};
  const Window window{{start.begin() + cover.first, start.begin() + cover.end}};
  // Compilers put no label into a prologue.
  if (window.instructions.size() > 1 && !window.instructions.front().grows_stack &&
      MayJumpToUnknownLabels(code, function)) {
    return {.obstacle = PatchObstacle::kComputedJumps};
  }
  return {{window}};
}

Window Lengthened(const CodeMap& code, const Part& function, Window window) {
  std::vector<Instruction>& instructions = window.instructions;
  size_t worthwhile = instructions.size();
  while (!instructions.back().ends_flow() && !instructions.back().is_call()) {
    const Instruction next = code.InstructionAt(instructions.back().end());
    if (next.end() > std::min(function.end, window.address() + kStepDistance) || next.is_call() ||
        !CanMove(next) || code.HasTarget(next.address, next.end())) {
      break;
    }
    instructions.push_back(next);
    if (next.flow != Flow::kOnward) worthwhile = instructions.size();
  }
  instructions.resize(worthwhile);
  return window;
}

Windows FindAllWindows(const CodeMap& code, const Part& function) {
  if (function.has_taken_labels || MayJumpToUnknownLabels(code, function))
    return {.obstacle = PatchObstacle::kComputedJumps};
  Windows windows;
  windows.obstacle = AddWindows(code, function, function, windows.list);
  for (const size_t part : function.cold_parts) {
    if (windows.obstacle == PatchObstacle::kNone)
      windows.obstacle = AddWindows(code, function, code.parts()[part], windows.list);
  }
  return windows;
}

}  // namespace flip::binary
