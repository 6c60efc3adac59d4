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

}  // namespace flip::analysis
