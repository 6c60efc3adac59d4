// Text for people to read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/quantity.h"

namespace flip::report {

// In code points of UTF-8.
size_t Width(std::string_view text);

// Cuts out the middle, if `text` is wider than `width`.
std::string Abbreviate(std::string_view text, size_t width);

// The same for a qualified name, which loses its outer scopes first.
std::string AbbreviateName(std::string_view name, size_t width);

// Breaks at spaces and ends with a newline. Later lines are indented, and a word is never split.
std::string Wrap(std::string_view text, size_t width);

// One word of a shell command.
std::string ShellWord(std::string_view word);

std::string FormatDuration(uint64_t ns);     // "12.3ms"
std::string FormatBytes(uint64_t bytes);     // "1.5KiB"
std::string FormatPercent(double fraction);  // "2.15%"

}  // namespace flip::report
