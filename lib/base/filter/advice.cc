#include "base/filter/advice.h"

#include <algorithm>

#include "base/filter/scorep_words.h"
#include "base/text.h"

namespace flip::filter {
namespace {

bool LooksCutAtSpace(std::string_view pattern) {
  const auto unbalanced = [pattern](char open, char close) {
    return std::ranges::count(pattern, open) != std::ranges::count(pattern, close);
  };
  return pattern.ends_with(',') || unbalanced('(', ')') ||
         IsOneOf(pattern, {"void", "int", "double", "const"});
}

bool HasInvisibleSpace(std::string_view pattern) {
  return HasPart(pattern, "\xc2\xa0") || HasPart(ReplaceAll(pattern, "…", ""), "\xe2\x80");
}

constexpr size_t kShownBytes = 300;
constexpr const char* kRetype = "it holds a no-break space or a typographic character, so type it again";
constexpr const char* kUpperCase = "write it in upper case if it is a keyword";

std::string Remedy(const Rule& rule, Dialect dialect) {
  const std::string_view pattern = rule.pattern;
  if (HasInvisibleSpace(pattern)) return kRetype;
  if (!IsUtf8(pattern)) return "the file is not UTF-8, as symbols are, so save it as that";
  if (dialect == Dialect::kTau) {
    if (pattern.find('*') != std::string_view::npos && pattern.find('(') == std::string_view::npos) {
      return "the wildcard for TAU's routines is #, not *";
    }
  } else if (IsRuleKeyword(pattern)) {
    return kUpperCase;
  } else if (pattern.starts_with('"') || pattern.starts_with('\'')) {
    return "remove the quotes, which Score-P takes as part of the name";
  } else if (!rule.lacks_escapes && LooksCutAtSpace(pattern)) {
    return "a space ends a pattern, so put a backslash before each one in a signature, or use MANGLED names";
  }
  return "check its spelling, and whether the function was inlined";
}

}  // namespace

bool NamesNoFunction(const Rule& rule) {
  const std::string pattern = ReplaceAll(rule.pattern, "\\", "");
  const std::string_view name =
      std::string_view(pattern).substr(std::min(pattern.find_first_not_of("*#["), pattern.size()));
  return StartsWithAny(name, {"!$", "$omp", "MPI_", "OpenMP_", "POMP", "pthread_", "shmem_", ".TAU", "Loop:",
                              "SAMPLE]", "CONTEXT]", "UNWIND]", "TAU_", "TRACE BUFFER", "MEASUREMENT OFF"});
}

std::string AdviceOnFunctionRule(const Rule& rule, Dialect dialect, std::string_view nearest) {
  const std::string hint = nearest.empty()
                               ? ""
                               : "the nearest is '" + Printable(WholeCharacters(nearest, kShownBytes)) +
                                     (nearest.size() > kShownBytes ? "…'; " : "'; ");
  return hint + Remedy(rule, dialect);
}

std::string AdviceOnFileRule(const Rule& rule, Dialect dialect) {
  if (HasInvisibleSpace(rule.pattern)) return kRetype;
  if (dialect == Dialect::kScoreP) {
    if (IsRuleKeyword(rule.pattern)) return kUpperCase;
    if (!rule.pattern.starts_with('/') && !rule.pattern.starts_with('*')) {
      return "it has to match the whole absolute path, so start it with */";
    }
  }
  return "check its spelling, and that the file was compiled with flip cc and -g";
}

}  // namespace flip::filter
