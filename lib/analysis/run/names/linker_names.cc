#include "analysis/run/names/linker_names.h"

#include "base/names/demangle.h"

namespace flip::analysis {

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
