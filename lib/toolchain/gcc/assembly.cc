#include "toolchain/gcc/assembly.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace flip::gcc {
namespace {

std::string_view TakeWord(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t,"), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(" \t,"));
  text.remove_prefix(word.size());
  return word;
}

// GCC numbers the labels that it jumps to, and gives letters to those for debugging and unwinding.
bool IsCodeLabel(std::string_view word) {
  return word.size() > 2 && word.starts_with(".L") && std::isdigit(static_cast<unsigned char>(word[2])) != 0;
}

// -dp ends an instruction with a comment such as `# 7 [c=9 l=5]  *sibcall_value`. Only that name tells a tail
// call from a jump within the function, where a sled would overwrite the red zone.
std::string_view PatternOf(std::string_view operands) {
  const size_t cost = operands.rfind("[c=");
  if (cost == std::string_view::npos) return {};
  operands.remove_prefix(std::min(operands.find(']', cost), operands.size() - 1) + 1);
  return TakeWord(operands);
}

}  // namespace

LineKind KindOf(std::string_view text, std::string_view previous) {
  if (text == "#APP") return LineKind::kOther;
  const std::string_view word = TakeWord(text);
  if (word.empty() || word.starts_with('#') || word == ".loc" || word == ".file" ||
      word.starts_with(".cfi_") || (word.starts_with(".L") && !IsCodeLabel(word))) {
    return LineKind::kAnnotation;
  }
  if (IsCodeLabel(word)) return LineKind::kCodeLabel;
  if (word.ends_with(".cold:")) return LineKind::kColdLabel;
  if (word == "endbr64") return LineKind::kBranchTarget;
  const std::string_view pattern = PatternOf(text);
  if (pattern.starts_with("simple_return") && word.starts_with("re"))
    return LineKind::kReturn;  // Or `rep ret`.
  // Under -mfunction-return=thunk-inline, the instruction before the return has its name.
  if (word == "ret")
    return PatternOf(previous).starts_with("simple_return") ? LineKind::kReturn : LineKind::kReturnOfThunk;
  const bool jumps = word == "jmp" || word == "notrack";
  if (jumps && (pattern.starts_with("*sibcall") || TakeWord(text) == "__x86_return_thunk"))
    return LineKind::kTailExit;
  return jumps || word == "call" ? LineKind::kCallOrJump : LineKind::kOther;
}

bool DeclaresFunction(std::string_view text) {
  if (!text.starts_with("\t.type\t") || !text.ends_with(", @function")) return false;
  TakeWord(text);
  const std::string_view name = TakeWord(text);
  return !name.ends_with(".cold");
}

bool AwaitsInstruction(std::string_view text) {
  return text.starts_with("\t.loc ") && text.find(" view ") == std::string_view::npos;
}

std::optional<size_t> InstructionBytes(std::string_view text) {
  constexpr std::string_view kLength = " l=";
  const size_t field = text.find(kLength, text.rfind("[c="));
  if (field == std::string_view::npos) return std::nullopt;
  text.remove_prefix(field + kLength.size());
  size_t bytes = 0;
  std::from_chars(text.begin(), text.end(), bytes);
  return bytes;
}

std::string_view JumpTarget(std::string_view text) {
  return TakeWord(text).starts_with('j') ? TakeWord(text) : std::string_view();
}

}  // namespace flip::gcc
