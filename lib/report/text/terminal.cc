#include "report/text/terminal.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace flip::report {
namespace {

size_t OffsetOfCodePoint(std::string_view text, size_t index) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (StartsCodePoint(text[at]) && index-- == 0) return at;
  }
  return text.size();
}

}  // namespace

size_t Width(std::string_view text) { return std::ranges::count_if(text, StartsCodePoint); }

std::string Abbreviate(std::string_view text, size_t width) {
  const size_t full = Width(text);
  if (full <= width) return std::string(text);
  const size_t kept = std::max<size_t>(width, 1) - 1;
  const size_t head = kept / 3;  // The end of a name or a path tells the most.
  return std::string(text.substr(0, OffsetOfCodePoint(text, head)))
      .append("…")
      .append(text.substr(OffsetOfCodePoint(text, full - (kept - head))));
}

std::string AbbreviateName(std::string_view name, size_t width) {
  constexpr std::string_view kScope = "::";
  const size_t full = Width(name);
  if (full <= width) return std::string(name);
  std::string_view tail = name.substr(OffsetOfCodePoint(name, full + 1 - width));
  const size_t scope = tail.find(kScope);
  if (scope == std::string_view::npos) return Abbreviate(name, width);
  // Part of a scope is worth showing only if it is the function's own class.
  if (scope == 0 || scope != tail.rfind(kScope)) tail.remove_prefix(scope + kScope.size());
  if (tail.starts_with(':')) tail.remove_prefix(1);
  return std::string("…").append(tail);
}

std::string Wrap(std::string_view text, size_t width) {
  constexpr std::string_view kBreak = "\n  ";
  std::string result;
  size_t column = 0;
  while (!text.empty()) {
    std::string_view word = text.substr(0, text.find(' ', text.find_first_not_of(' ')));
    text.remove_prefix(word.size());
    if (column > 0 && column + Width(word) > width) {
      word.remove_prefix(1);
      result += kBreak;
      column = kBreak.size() - 1;
    }
    result += word;
    column += Width(word);
  }
  return result + '\n';
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+=./:%,@").find(c) != std::string_view::npos;
  };
  std::string text(word);
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  if (Printable(text) == text) return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
  return absl::StrCat("$'", Printable(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}})), "'");
}

std::string FormatDuration(uint64_t ns) {
  if (ns < 1000) return absl::StrCat(ns, "ns");
  constexpr uint64_t kNsPerSecond = 1'000'000'000;
  if (ns >= 100 * kNsPerSecond) return absl::StrCat((ns / (kNsPerSecond / 2) + 1) / 2, "s");

  uint64_t step = 10;  // The value of the last of three digits.
  size_t exponent = 0;
  for (; (ns + step / 2) / step >= 1000; step *= 10) ++exponent;
  std::string text = absl::StrCat((ns + step / 2) / step);
  if (exponent % 3 != 2) text.insert(exponent % 3 + 1, 1, '.');
  constexpr std::array kUnits = {"us", "ms", "s"};
  return text.append(kUnits.at(exponent / 3));
}

std::string FormatBytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1023.5; ++unit) value /= 1024;
  return absl::StrFormat("%.*g%s", value < 999.5 ? 3 : 4, value, kUnits.at(unit));
}

std::string FormatPercent(double fraction) {
  const double percent = 100 * fraction;
  if (percent > 0 && percent < 0.001) return "<0.001%";
  return percent >= 100 ? absl::StrFormat("%.0f%%", percent) : absl::StrFormat("%.3g%%", percent);
}

}  // namespace flip::report
