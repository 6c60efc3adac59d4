#include "toolchain/gcc/tight_loops.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace flip::gcc {
namespace {

constexpr size_t kCacheLineBytes = 64;

bool IsAlignment(const Line& line) { return line.text.starts_with("\t.p2align "); }

// The size of the loop whose label is the first of `lines`. Empty if there is none that fits a cache line and
// makes no call.
std::optional<size_t> TightLoopBytes(std::span<const Line> lines) {
  std::string_view label = lines.front().text;
  label.remove_suffix(1);
  size_t bytes = 0;
  for (const Line& line : lines.subspan(1)) {
    if (line.kind == LineKind::kAnnotation || line.kind == LineKind::kCodeLabel) continue;
    const std::optional<size_t> instruction_bytes = InstructionBytes(line.text);
    if (!instruction_bytes || (bytes += *instruction_bytes) > kCacheLineBytes) break;
    if (JumpTarget(line.text) == label) return bytes;
    if (line.kind != LineKind::kOther) break;
  }
  return std::nullopt;
}

}  // namespace

void KeepTightLoopsInOneCacheLine(std::vector<Line>& body) {
  // GCC aligns nothing in a function that it optimises for size, or not at all. In others it skips the loops
  // that it guesses to be rarely run, and in a long function that guess is often wrong.
  if (std::ranges::none_of(body, IsAlignment)) return;
  for (size_t i = 0; i < body.size() && body[i].kind != LineKind::kColdLabel; ++i) {
    if (body[i].kind != LineKind::kCodeLabel) continue;
    if (const std::optional<size_t> bytes = TightLoopBytes(std::span(body).subspan(i)))
      body[i].text.insert(0, "\t.p2align 6,," + std::to_string(*bytes - 1) + "\n");
  }
}

}  // namespace flip::gcc
