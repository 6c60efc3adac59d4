// Text helpers for code that runs inside the profiled program: no Abseil, and no dependence on its locale.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace flip {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline bool StartsCodePoint(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

// The start of `text`, up to `max_bytes`, without a part of a character at its end.
inline std::string_view WholeCharacters(std::string_view text, size_t max_bytes) {
  size_t size = max_bytes;
  while (size < text.size() && size > 0 && size + 3 > max_bytes && !StartsCodePoint(text[size])) --size;
  return text.substr(0, size);
}

inline bool HasPart(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }
inline std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> choices);
bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts);
bool EndsWithAny(std::string_view text, std::initializer_list<std::string_view> ends);

std::string_view Trim(std::string_view text);
bool EqualsIgnoringCase(std::string_view left, std::string_view right);
bool StartsWithIgnoringCase(std::string_view text, std::string_view prefix);
std::string LowerCase(std::string_view text);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

template <typename Texts>
std::string Join(const Texts& texts, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& text : texts) joined.append(std::exchange(before, separator)).append(text);
  return joined;
}

// The pattern that matches just `text`.
std::string LiteralGlob(std::string_view text);

// fnmatch() on bytes, whatever the locale.
bool MatchesGlob(const std::string& pattern, const std::string& text, int flags = 0);

bool IsUtf8(std::string_view text);

// With control characters, and bytes that are not UTF-8, written as \xNN. So a message is text, stays one
// line and cannot steer a terminal.
std::string Printable(std::string_view text);

// Printable, in single quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace flip
