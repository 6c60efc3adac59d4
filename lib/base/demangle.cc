#include "base/demangle.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace flip {
namespace {

constexpr std::string_view kMainProgram = "MAIN";
constexpr std::string_view kModuleMark = "_MOD_";

// Both Fortran compilers put names in lower case, and keep capitals for their own marks.
bool IsFortranLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

// gfortran writes __MODULE_MOD_PROCEDURE, or __MODULE.SUBMODULE_MOD_PROCEDURE. Empty for any other symbol.
std::string_view GfortranModule(std::string_view symbol) {
  const size_t mark = symbol.starts_with("__") ? symbol.find(kModuleMark, 2) : std::string_view::npos;
  if (mark == std::string_view::npos || mark + kModuleMark.size() == symbol.size()) return {};
  const std::string_view module = symbol.substr(2, mark - 2);
  return std::ranges::all_of(module, [](char c) { return IsFortranLetter(c) || c == '.'; }) ? module : "";
}

// The dot at which a compiler's additions start. gfortran has dots in two kinds of names themselves.
size_t SuffixStart(std::string_view symbol) {
  if (const std::string_view module = GfortranModule(symbol); !module.empty())
    return symbol.find('.', 2 + module.size());
  constexpr std::string_view kEntries = "master.";  // master.0.solve_ is the body of a procedure with ENTRY.
  if (symbol.starts_with(kEntries)) {
    const size_t end = symbol.find_first_not_of("0123456789", kEntries.size());
    if (end > kEntries.size() && end != std::string_view::npos && symbol[end] == '.')
      return symbol.find('.', end + 1);
  }
  return symbol.find('.', 1);
}

// After _Q, Flang writes each scope as a capital and a name: M module, S submodule, F host, and last P
// procedure.
std::optional<std::string> FlangName(std::string_view symbol) {
  if (!symbol.starts_with("_Q")) return std::nullopt;
  std::string name;
  for (std::string_view rest = symbol.substr(2); !rest.empty();) {
    const char mark = rest.front();
    rest.remove_prefix(1);
    const std::string_view part(rest.begin(), std::ranges::find_if_not(rest, IsFortranLetter));
    rest.remove_prefix(part.size());
    if (part.empty() && mark != 'F') break;
    name += part.empty() ? kMainProgram : part;
    if (mark == 'P' && rest.empty()) return name;
    if (mark != 'M' && mark != 'S' && mark != 'F') break;
    name += "::";
  }
  return std::nullopt;
}

std::optional<std::string> FortranName(std::string_view symbol) {
  if (symbol == "MAIN__" || symbol == "_QQmain") return std::string(kMainProgram);
  if (const std::optional<std::string> name = ScorepFortranName(symbol)) return ReplaceAll(*name, ".", "::");
  return FlangName(symbol);
}

std::string CxxName(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return demangled ? demangled.get() : symbol;
}

}  // namespace

std::string Demangle(std::string_view symbol) {
  if (symbol.starts_with("_Z")) return CxxName(std::string(symbol));
  const size_t suffix = std::min(SuffixStart(symbol), symbol.size());
  std::optional<std::string> name = FortranName(symbol.substr(0, suffix));
  if (!name) return std::string(symbol);
  if (suffix < symbol.size())
    name->append(" [clone ").append(symbol.substr(suffix)).append("]");  // As in C++.
  return *name;
}

std::optional<std::string> ScorepFortranName(std::string_view symbol) {
  const std::string_view module = GfortranModule(symbol);
  if (module.empty()) return std::nullopt;
  return std::string(module).append("::").append(symbol.substr(2 + module.size() + kModuleMark.size()));
}

std::string_view WithoutCloneSuffix(std::string_view symbol) {
  const size_t dot = SuffixStart(symbol);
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
