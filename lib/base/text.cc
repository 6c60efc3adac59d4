#include "base/text.h"

#include <algorithm>

namespace flip {
namespace {

// In bytes: one for an ASCII control, two for U+0080 to U+009F, and otherwise none.
size_t ControlLength(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x20 || text[0] == '\x7f') return 1;
  return text.size() > 1 && text[0] == '\xc2' && (static_cast<unsigned char>(text[1]) & 0xe0) == 0x80 ? 2 : 0;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

bool StartsWithIgnoringCase(std::string_view text, std::string_view prefix) {
  return EqualsIgnoringCase(text.substr(0, prefix.size()), prefix);
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size())) {
    result.append(text.substr(0, at)).append(to);
  }
  return result.append(text);
}

std::string Printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const size_t length = ControlLength(text);
    if (length == 0) result += text[0];
    for (const unsigned char byte : text.substr(0, length)) {
      result += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string Quoted(std::string_view text) {
  size_t shown = std::min<size_t>(text.size(), 100);
  while (shown > 0 && shown < text.size() && !StartsCodePoint(text[shown])) --shown;
  return "'" + Printable(text.substr(0, shown)) + (shown < text.size() ? "...'" : "'");
}

}  // namespace flip
