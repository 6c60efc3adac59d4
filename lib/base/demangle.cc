#include "base/demangle.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace flip {

std::string Demangle(std::string_view symbol) {
  std::string name(symbol);
  if (!symbol.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (demangled) name = demangled.get();
  return name;
}

std::string_view WithoutCloneSuffix(std::string_view symbol) {
  const size_t dot = symbol.find('.', 1);
  if (dot == std::string_view::npos) return symbol;
  const std::string_view rest = symbol.substr(dot + 1);
  const std::string_view suffix = rest.substr(0, rest.find('.'));
  constexpr std::array<std::string_view, 9> kSuffixes = {
      "llvm", "__uniq", "specialized", "cold", "part", "isra", "lto_priv", "constprop", "localalias"};
  const bool is_number = !suffix.empty() && suffix.find_first_not_of("0123456789") == std::string_view::npos;
  return is_number || std::ranges::find(kSuffixes, suffix) != kSuffixes.end() ? symbol.substr(0, dot)
                                                                              : symbol;
}

}  // namespace flip
