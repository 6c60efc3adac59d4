#include "analysis/linker_names.h"

#include <string_view>

#include "base/demangle.h"

namespace flip::analysis {

std::optional<size_t> StructorDigit(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return std::nullopt;
  for (size_t at = 3; at + 1 < symbol.size(); ++at) {
    if ((symbol[at - 1] != 'C' && symbol[at - 1] != 'D') || (symbol[at] != '1' && symbol[at] != '2') ||
        std::string_view("EIB").find(symbol[at + 1]) == std::string_view::npos) {
      continue;
    }
    // The same letters may be part of an identifier, but then the other digit spells another name.
    std::string twin = symbol;
    twin[at] = symbol[at] == '1' ? '2' : '1';
    if (Demangle(twin) == Demangle(symbol)) return at;
  }
  return std::nullopt;
}

std::string SourceLevelName(const std::string& symbol) {
  std::string name(WithoutCloneSuffix(symbol));
  if (const auto digit = StructorDigit(name)) name[*digit] = '2';
  return name;
}

std::vector<std::string> SpellingsOf(const std::string& symbol) {
  const std::string original(WithoutCloneSuffix(symbol));
  if (original == symbol) return {symbol};
  std::vector<std::string> spellings{symbol, original};
  // gfortran numbers a contained procedure from the start, as in `inner.0` for `inner.0.constprop.0`.
  const size_t end = symbol.find_first_not_of("0123456789", original.size() + 1);
  if (end != std::string::npos && end > original.size() + 1) spellings.push_back(symbol.substr(0, end));
  return spellings;
}

}  // namespace flip::analysis
