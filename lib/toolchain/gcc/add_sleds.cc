#include "toolchain/gcc/add_sleds.h"

#include <algorithm>
#include <istream>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/elf/sled_map.h"
#include "toolchain/gcc/assembly.h"
#include "toolchain/gcc/tight_loops.h"

namespace flip::gcc {
namespace {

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
  void WriteFunction(std::vector<Line> body) {
    KeepTightLoopsInOneCacheLine(body);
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
    const bool returns = kind == SledKind::kExit;
    // A tier change swaps a sled's first five bytes, or a return's first two, within one aligned block.
    out_ << "\t.p2align 4,," << (returns ? 1 : 4) << '\n';
    const size_t sled = WriteLabel();
    // An exit is the return, and behind it the no-op with one prefix less.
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
      const std::string_view previous = body.empty() ? std::string_view() : body.back().text;
      body.push_back({text, is_gccs ? KindOf(text, previous) : LineKind::kOther});
    } else {
      out << text << '\n';
      in_function = declared && text.ends_with(':') && !exempt.contains(text.substr(0, text.size() - 1));
    }
    declared = declares;
  }
  finish_function();
}

}  // namespace flip::gcc
