// Numbers with units, as users type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace flip {

// Throws an Error about the `text` that the flag or variable `origin` was given.
[[noreturn]] void Refuse(std::string_view origin, std::string_view text, const std::string& fault);

struct Quantity {
  double value = 0;
  std::string_view unit;
};

// A number that is not negative, with a decimal point or comma, and whatever follows it. Throws Error if it
// is ambiguous.
std::optional<Quantity> ParseQuantity(std::string_view text, std::string_view origin);

// A percentage, with or without its sign. Throws Error if it is ambiguous.
std::optional<double> ParsePercent(std::string_view text, std::string_view origin);

}  // namespace flip
