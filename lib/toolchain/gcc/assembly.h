// Reads the x86-64 assembly that GCC writes under -dp, one line at a time.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace flip::gcc {

enum class LineKind {
  kAnnotation,  // Takes no room, and no jump leads to it.
  kBranchTarget,
  kReturn,
  kTailExit,
  kReturnOfThunk,  // A retpoline jumps with `ret`.
  kCallOrJump,
  kCodeLabel,
  kColdLabel,
  kOther,
};

struct Line {
  std::string text;
  LineKind kind = LineKind::kOther;
};

LineKind KindOf(std::string_view text, std::string_view previous);

// Not for the `.cold` part of a function, which has no entry.
bool DeclaresFunction(std::string_view text);

// The assembler holds back a source position without a view until an instruction or another position
// follows. A sled is only bytes to it, so a function's first position is written twice to cover its sled.
bool AwaitsInstruction(std::string_view text);

// GCC's estimate. Empty if the line is no instruction of GCC's.
std::optional<size_t> InstructionBytes(std::string_view text);

// Where the line jumps to. Empty if it is no jump.
std::string_view JumpTarget(std::string_view text);

}  // namespace flip::gcc
