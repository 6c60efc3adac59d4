#include "base/names/spellings.h"

#include <algorithm>
#include <array>

#include "base/filter/signature.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip {
namespace {

constexpr std::string_view kOutlinedTag = " [OpenMP";

struct Marker {
  std::string_view text;
  std::string_view kind;
};

// Of those that a symbol holds, the first in this list gives the kind.
constexpr std::array<Marker, 11> kMarkers = {{
    {".omp.reduction", " reduction"},  // Clang
    {".red_init.", " reduction"},
    {".red_comb.", " reduction"},
    {".omp_task_entry", " task"},
    {".omp_task_", " task helper"},
    {".omp_outlined_debug__", " body"},
    {".omp_outlined", ""},
    {"..omp_par", ""},  // Flang
    {"._omp_fn", ""},   // GCC
    {"._omp_cpyfn", " task helper"},
    {".omp.copyprivate", " copy"},
}};

// The length of the operator's sign at `at`, if the keyword comes just before.
size_t OperatorSignLength(std::string_view name, size_t at) {
  if (at == 0 || name[at - 1] != 'r' || !filter::EndsWithOperatorKeyword(name.substr(0, at))) return 0;
  const std::string_view rest = name.substr(at);
  if (rest.starts_with("()")) return 2;
  return std::min(rest.find_first_not_of("<>=-*"), rest.size());
}

}  // namespace

std::string ElideBrackets(std::string_view name, char open, char close, std::string_view replacement) {
  std::string result;
  size_t copied = 0;
  size_t opened_at = 0;
  size_t depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (const size_t sign = OperatorSignLength(name, at); sign > 0) {
      at += sign - 1;
    } else if (name[at] == open) {
      if (depth++ == 0) opened_at = at;
    } else if (name[at] == close && depth > 0) {
      --depth;
      if (depth > 0 || (at == opened_at + 1 && !replacement.empty())) continue;
      result.append(name.substr(copied, opened_at - copied)).append(replacement);
      copied = at + 1;
    }
  }
  return result.append(name.substr(copied));
}

std::string BareName(std::string_view name) {
  const std::string_view clone =
      name.substr(std::min({name.find(" [clone"), name.find(kOutlinedTag), name.size()}));
  name.remove_suffix(clone.size());
  // The qualifier of a function that holds a local class or a lambda lies in the middle of the name.
  const std::string plain =
      ReplaceAll(ReplaceAll(filter::WithoutAbiTags(name), "(anonymous namespace)::", ""), ") const::", ")::");
  const std::string bare =
      ElideBrackets(ElideBrackets(filter::SplitSignature(plain).name, '<', '>', ""), '(', ')', "");
  return std::string(Trim(bare)).append(clone);
}

std::string PlainSpelling(std::string_view name) {
  const std::string plain = ReplaceAll(Printable(name), "(anonymous namespace)", "{anon}");
  return ReplaceAll(filter::WithoutInnerNamespaces(plain), "[abi:cxx11]", "");
}

std::optional<Outlined> ParseOutlined(std::string_view symbol) {
  if (symbol.find('.') == std::string_view::npos) return std::nullopt;
  size_t start = std::string_view::npos;
  std::string_view kind;
  for (const Marker& marker : kMarkers) {
    if (start == std::string_view::npos) kind = marker.kind;
    start = std::min(start, symbol.find(marker.text));
  }
  if (start == std::string_view::npos) return std::nullopt;

  constexpr std::string_view kDigits = "0123456789";
  std::string_view number = symbol.substr(std::min(symbol.find_first_of(kDigits, start), symbol.size()));
  number = number.substr(0, number.find_first_not_of(kDigits));
  std::string tag(kOutlinedTag);
  tag.append(kind).append(number.empty() ? "" : " ").append(number).append("]");
  return Outlined{symbol.substr(0, start), tag};
}

std::string ReportedName(std::string_view symbol) {
  const std::optional<Outlined> outlined = ParseOutlined(symbol);
  return outlined && !outlined->parent.empty() ? Demangle(outlined->parent) + outlined->tag
                                               : Demangle(symbol);
}

}  // namespace flip
