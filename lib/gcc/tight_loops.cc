#include "gcc/tight_loops.h"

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
  for (size_t i = 1; i < body.size(); ++i) {
    if (body[i].kind != LineKind::kCodeLabel || !IsAlignment(body[i - 1])) continue;
    if (const std::optional<size_t> bytes = TightLoopBytes(std::span(body).subspan(i)))
      body[i - 1].text += "\n\t.p2align 6,," + std::to_string(*bytes - 1);
  }
}

}  // namespace flip::gcc
