#include "base/names/demangle.h"

#include <algorithm>
#include <array>

#include "base/names/cxx_name.h"
#include "base/names/spellings.h"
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

bool IsNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string_view FirstPart(std::string_view suffix) { return suffix.substr(1, suffix.find('.', 1) - 1); }

// ` [clone .isra.0] [clone .cold]`, as GNU's demangler writes it.
std::string CxxCloneTags(std::string_view suffix) {
  std::string tags;
  while (!suffix.empty()) {
    size_t size = 1 + FirstPart(suffix).size();
    while (size < suffix.size() && IsNumber(FirstPart(suffix.substr(size))))
      size += 1 + FirstPart(suffix.substr(size)).size();
    tags.append(" [clone ").append(suffix.substr(0, size)).append("]");
    suffix.remove_prefix(size);
  }
  return tags;
}

// Outside C++ a dot may be part of the name, as in Go's `os.Open` or in `_GLOBAL__sub_I_main.cc`.
bool MarksClone(std::string_view part) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"llvm",    "__uniq",   "__part",   "specialized", "argprom",    "argelim",    "cold",
       "part",    "isra",     "lto_priv", "constprop",   "localalias", "simdclone",  "cfi",
       "default", "resolver", "ifunc",    "abm",         "aes",        "cmov",       "f16c",
       "gfni",    "lzcnt",    "mmx",      "pclmul",      "popcnt",     "vpclmulqdq", "xop"});
  // The processors of target_clones, of which there are ever more.
  const bool is_processor = StartsWithAny(part, {"arch_", "avx", "amx", "bmi", "fma", "sse", "ssse", "_M"});
  return IsNumber(part) || std::ranges::count(kWords, part) > 0 || is_processor;
}

}  // namespace

std::string Demangle(std::string_view symbol) {
  const std::string_view stem = symbol.substr(0, SuffixStart(symbol));
  const std::string_view suffix = symbol.substr(stem.size());
  const bool is_cxx = symbol.starts_with("_Z");
  std::optional<std::string> name = is_cxx ? cxx_names::Demangle(stem) : FortranName(stem);
  if (!name) return std::string(symbol);
  if (!suffix.empty()) name->append(is_cxx ? CxxCloneTags(suffix) : " [clone " + std::string(suffix) + ']');
  return std::move(*name);
}

std::optional<std::string> ScorepFortranName(std::string_view symbol) {
  const std::string_view module = GfortranModule(symbol);
  if (module.empty()) return std::nullopt;
  return std::string(module).append("::").append(symbol.substr(2 + module.size() + kModuleMark.size()));
}

std::string_view WithoutCloneSuffix(std::string_view symbol) {
  const size_t dot = SuffixStart(symbol);
  if (dot == std::string_view::npos) return symbol;
  const std::string_view part = FirstPart(symbol.substr(dot));
  // Intel's `grid.fma_` is a Fortran procedure.
  const bool is_clone = symbol.starts_with("_Z") ? MarksClone(part) || !ParseOutlined(symbol)
                                                 : MarksClone(part) && !part.ends_with('_');
  return is_clone ? symbol.substr(0, dot) : symbol;
}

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

}  // namespace flip
