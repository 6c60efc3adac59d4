// Chooses the instructions that move to make room for a function's hooks.
#pragma once

#include <cstdint>
#include <vector>

#include "base/elf/patch_plan.h"
#include "runtime/services/binary/planner/code_map.h"

namespace flip::binary {

// Consecutive instructions that control enters only at the first. A call can only be the last, so that its
// return address is in the module.
struct Window {
  std::vector<Instruction> instructions;
  std::vector<uint64_t> exits = {};  // The addresses of those that leave the function, in order.

  [[nodiscard]] uint64_t address() const { return instructions.front().address; }
};

struct Windows {
  std::vector<Window> list = {};  // The entry's is first.
  PatchObstacle obstacle = PatchObstacle::kNone;
};

Windows FindEntryWindow(const CodeMap& code, const Part& function);

// Copies further instructions, which stay in the function too, up to the last jump or return among them. If
// that is taken, the stub needs no jump back.
Window Lengthened(const CodeMap& code, const Part& function, Window window);

// For a function that has an entry window. Every exit is in one of these.
Windows FindAllWindows(const CodeMap& code, const Part& function);

}  // namespace flip::binary
