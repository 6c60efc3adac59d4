#include "base/quantity.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace flip {

void Refuse(std::string_view origin, std::string_view text, const std::string& fault) {
  throw Error(std::string(origin) + ": " + Quoted(text) + " " + fault);
}

std::optional<double> ParseQuantity(std::string_view text, std::string_view origin,
                                    std::initializer_list<Unit> units) {
  const std::string_view trimmed = Trim(text);
  std::string number(trimmed.substr(0, trimmed.find_first_not_of("0123456789.,")));
  if (const size_t comma = number.find(','); comma != std::string::npos) {
    if (comma > 0 && number[0] != '0' && number.size() - comma == 4) {
      Refuse(origin, text, "is ambiguous: the comma may group thousands; use a decimal point, or no comma");
    }
    number[comma] = '.';
  }
  double value = 0;
  const char* end = number.data() + number.size();
  const auto [stop, fault] = std::from_chars(number.data(), end, value, std::chars_format::fixed);
  if (fault != std::errc() || stop != end) return std::nullopt;
  for (const Unit& unit : units) {
    if (EqualsIgnoringCase(Trim(trimmed.substr(number.size())), unit.name)) return value * unit.factor;
  }
  return std::nullopt;
}

std::optional<double> ParsePercent(std::string_view text, std::string_view origin) {
  const std::optional<double> bare = ParseQuantity(text, origin, {{"", 1}});
  if (bare && *bare > 0 && *bare < 1) {
    Refuse(origin, text,
           "is ambiguous: it could be a fraction or a percentage; write it with a percent sign, as in 5% or "
           "0.5%");
  }
  return bare ? bare : ParseQuantity(text, origin, {{"%", 1}});
}

std::string FormatCount(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string Counted(uint64_t count, const char* one, const char* many) {
  return FormatCount(count) + " " + (count == 1 ? one : many);
}

}  // namespace flip
