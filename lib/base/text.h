// Text helpers for code that runs inside the profiled program: no Abseil, and no dependence on its locale.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace flip {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline bool StartsCodePoint(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

std::string_view Trim(std::string_view text);
bool EqualsIgnoringCase(std::string_view left, std::string_view right);
bool StartsWithIgnoringCase(std::string_view text, std::string_view prefix);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// With control characters written as \xNN, so that a message stays one line and cannot steer a terminal.
std::string Printable(std::string_view text);

// Printable, in single quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace flip
