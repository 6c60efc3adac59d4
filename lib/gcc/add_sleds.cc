#include "gcc/add_sleds.h"

#include <algorithm>
#include <cctype>
#include <istream>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/sled_map.h"

namespace flip::gcc {
namespace {

enum class LineKind {
  kAnnotation,  // Takes no room, and no jump leads to it.
  kBranchTarget,
  kReturn,
  kTailExit,
  kReturnOfThunk,  // A retpoline jumps with `ret`.
  kCallOrJump,
  kColdLabel,
  kOther,
};

struct Line {
  std::string text;
  LineKind kind = LineKind::kOther;
};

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

LineKind KindOf(std::string_view text) {
  if (text == "#APP") return LineKind::kOther;
  const std::string_view word = TakeWord(text);
  if (word.empty() || word.starts_with('#') || word == ".loc" || word == ".file" ||
      word.starts_with(".cfi_") || (word.starts_with(".L") && !IsCodeLabel(word))) {
    return LineKind::kAnnotation;
  }
  if (word.ends_with(".cold:")) return LineKind::kColdLabel;
  if (word == "endbr64") return LineKind::kBranchTarget;
  const std::string_view pattern = PatternOf(text);
  if (pattern.starts_with("simple_return") && word.starts_with("re"))
    return LineKind::kReturn;  // Or `rep ret`.
  if (word == "ret") return LineKind::kReturnOfThunk;
  const bool jumps = word == "jmp" || word == "notrack";
  if (jumps && (pattern.starts_with("*sibcall") || TakeWord(text) == "__x86_return_thunk"))
    return LineKind::kTailExit;
  return jumps || word == "call" ? LineKind::kCallOrJump : LineKind::kOther;
}

// Not for the `.cold` part of a function, which has no entry.
bool DeclaresFunction(std::string_view text) {
  if (!text.starts_with("\t.type\t") || !text.ends_with(", @function")) return false;
  TakeWord(text);
  const std::string_view name = TakeWord(text);
  return !name.ends_with(".cold");
}

// The assembler holds back a source position without a view until an instruction or another position
// follows. A sled is only bytes to it, so a function's first position is written twice to cover its sled.
bool AwaitsInstruction(std::string_view text) {
  return text.starts_with("\t.loc ") && text.find(" view ") == std::string_view::npos;
}

bool WantsSleds(const std::vector<Line>& body) {
  const auto has = [&](LineKind kind) { return std::ranges::find(body, kind, &Line::kind) != body.end(); };
  if (has(LineKind::kReturn) || has(LineKind::kTailExit)) return true;
  // It never returns, unless it is naked or a retpoline, which are not called like functions.
  return has(LineKind::kCallOrJump) && !has(LineKind::kReturnOfThunk);
}

class SledWriter {
 public:
  explicit SledWriter(std::ostream& out) : out_(out) {}

  // `body` is what follows the function's label, with its cold part.
  void WriteFunction(const std::vector<Line>& body) {
    if (!WantsSleds(body)) {
      for (const Line& line : body) out_ << line.text << '\n';
      return;
    }
    const size_t function = WriteLabel();
    auto line = body.begin();
    for (; line->kind == LineKind::kAnnotation; ++line) {
      if (AwaitsInstruction(line->text)) out_ << line->text << '\n';
      out_ << line->text << '\n';
    }
    if (line->kind == LineKind::kBranchTarget) out_ << line++->text << '\n';
    WriteSled(SledKind::kEntry, function);
    for (; line != body.end(); ++line) {
      if (line->kind == LineKind::kColdLabel) WriteMapEntry(kColdPartEntry, WriteLabel(), function);
      if (line->kind == LineKind::kTailExit) WriteSled(SledKind::kTailExit, function);
      if (line->kind == LineKind::kReturn) {
        WriteSled(SledKind::kExit, function);
      } else {
        out_ << line->text << '\n';
      }
    }
  }

 private:
  static constexpr std::string_view kLabel = ".Lflip";

  size_t WriteLabel() {
    out_ << kLabel << labels_ << ":\n";
    return labels_++;
  }

  void WriteSled(SledKind kind, size_t function) {
    // A tier change swaps an entry's first five bytes, or an exit's first two, within one aligned block.
    out_ << "\t.p2align 4,," << (kind == SledKind::kEntry ? 4 : 1) << '\n';
    const size_t sled = WriteLabel();
    // An exit is the return, and behind it the no-op with one prefix less.
    const bool returns = kind == SledKind::kExit;
    out_ << "\t.byte\t" << (returns ? 0xc3 : static_cast<int>(kIdleGccSled[0]));
    for (size_t i = 1; i < kIdleGccSled.size(); ++i) out_ << ',' << static_cast<int>(kIdleGccSled[i]);
    out_ << '\n';
    WriteMapEntry(static_cast<uint8_t>(kind), sled, function);
  }

  void WriteMapEntry(uint8_t kind, size_t place, size_t function) {
    // "o" and "?" tie the entry to the function's section and group, so the linker keeps or drops both.
    out_ << "\t.pushsection " << kGccSledSection << ",\"ao?\",@progbits," << kLabel << function << '\n'
         << "\t.quad\t" << kLabel << place << "-.\n"
         << "\t.quad\t" << kLabel << function << "-.\n"
         << "\t.byte\t" << static_cast<int>(kind) << ",0," << static_cast<int>(kSledMapVersion) << '\n'
         << "\t.zero\t13\n"
         << "\t.popsection\n";
  }

  std::ostream& out_;
  size_t labels_ = 0;
};

}  // namespace

void AddSleds(std::istream& in, std::ostream& out, const std::set<std::string>& exempt) {
  SledWriter writer(out);
  std::vector<Line> body;
  bool in_function = false;
  bool in_asm = false;
  bool declared = false;
  const auto finish_function = [&] {
    if (std::exchange(in_function, false)) writer.WriteFunction(std::exchange(body, {}));
  };
  for (std::string text; std::getline(in, text);) {
    const bool is_gccs = !in_asm;
    in_asm = text == "#APP" || (in_asm && text != "#NO_APP");
    const bool declares = is_gccs && DeclaresFunction(text);
    if (declares || (is_gccs && text.starts_with("\t.size\t"))) finish_function();
    if (in_function) {
      body.push_back({text, is_gccs ? KindOf(text) : LineKind::kOther});
    } else {
      out << text << '\n';
      in_function = declared && text.ends_with(':') && !exempt.contains(text.substr(0, text.size() - 1));
    }
    declared = declares;
  }
  finish_function();
}

}  // namespace flip::gcc
