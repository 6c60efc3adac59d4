#include "base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <bit>
#include <clocale>

namespace flip {
namespace {

// In bytes, or 0 if `text` does not start with a character of UTF-8. The C library would ask the locale.
size_t CharacterLength(std::string_view text) {
  const auto byte = [text](size_t at) { return static_cast<unsigned char>(text[at]); };
  const size_t length = std::countl_one(byte(0));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = byte(0) & (0x7fU >> length);
  for (size_t at = 1; at < length; ++at) {
    if (StartsCodePoint(text[at])) return 0;
    code = code << 6 | (byte(at) & 0x3f);
  }
  const char32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  return code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

// An ASCII control, or one of U+0080 to U+009F.
bool IsControl(std::string_view character) {
  const auto last = static_cast<unsigned char>(character.back());
  return character.size() == 1 ? last < 0x20 || last == 0x7f : character[0] == '\xc2' && last < 0xa0;
}

char Lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

}  // namespace

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [text](std::string_view start) { return text.starts_with(start); });
}

bool EndsWithAny(std::string_view text, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [text](std::string_view end) { return text.ends_with(end); });
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, Lower, Lower);
}

bool StartsWithIgnoringCase(std::string_view text, std::string_view prefix) {
  return EqualsIgnoringCase(text.substr(0, prefix.size()), prefix);
}

std::string LowerCase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), Lower);
  return result;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size())) {
    result.append(text.substr(0, at)).append(to);
  }
  return result.append(text);
}

std::string LiteralGlob(std::string_view text) {
  std::string glob;
  for (const char letter : text) {
    if (letter == '*' || letter == '?' || letter == '[' || letter == '\\') glob += '\\';
    glob += letter;
  }
  return glob;
}

bool MatchesGlob(const std::string& pattern, const std::string& text, int flags) {
  // glibc has this locale built in, so nothing is allocated and nothing can fail.
  const locale_t programs = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
  const bool matches = fnmatch(pattern.c_str(), text.c_str(), flags) == 0;
  freelocale(uselocale(programs));
  return matches;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string Printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    const bool is_escaped = length == 0 || IsControl(character);
    for (const unsigned char byte : character) {
      if (is_escaped) {
        result += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
      } else {
        result += static_cast<char>(byte);
      }
    }
    text.remove_prefix(character.size());
  }
  return result;
}

std::string Quoted(std::string_view text) {
  const std::string_view shown = WholeCharacters(text, 100);
  return "'" + Printable(shown) + (shown.size() < text.size() ? "...'" : "'");
}

}  // namespace flip
