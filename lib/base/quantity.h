// Numbers with units, as users type and read them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace flip {

// Throws an Error about the `text` that the flag or variable `origin` was given.
[[noreturn]] void Refuse(std::string_view origin, std::string_view text, const std::string& fault);

struct Unit {
  std::string_view name;  // In any letter case; empty for a bare number.
  double factor;
};

// A number that is not negative, with a decimal point or comma, times the factor of the unit that follows it.
// Throws Error if it is ambiguous.
std::optional<double> ParseQuantity(std::string_view text, std::string_view origin,
                                    std::initializer_list<Unit> units);

// A percentage, with or without its sign. Throws Error if it is ambiguous.
std::optional<double> ParsePercent(std::string_view text, std::string_view origin);

std::string FormatCount(uint64_t count);  // "1,234"
std::string Counted(uint64_t count, const char* one, const char* many);

}  // namespace flip
