// Numbers with units, as users type them.
#pragma once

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

}  // namespace flip
