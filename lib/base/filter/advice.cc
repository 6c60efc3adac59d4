#include "base/filter/advice.h"

#include <algorithm>

#include "base/text.h"

namespace flip::filter {
namespace {

bool LooksLikeKeyword(std::string_view pattern) {
  return EqualsIgnoringCase(pattern, "INCLUDE") || EqualsIgnoringCase(pattern, "EXCLUDE") ||
         EqualsIgnoringCase(pattern, "MANGLED") || EqualsIgnoringCase(pattern, "DEMANGLED");
}

bool LooksCutAtSpace(std::string_view pattern) {
  const auto unbalanced = [pattern](char open, char close) {
    return std::ranges::count(pattern, open) != std::ranges::count(pattern, close);
  };
  return pattern.ends_with(',') || unbalanced('(', ')') || pattern == "void" || pattern == "int" ||
         pattern == "double" || pattern == "const";
}

bool HasInvisibleSpace(std::string_view pattern) {
  return pattern.find("\xc2\xa0") != std::string_view::npos ||
         pattern.find("\xe2\x80") != std::string_view::npos;
}

constexpr const char* kRetype = "it holds a no-break space or a typographic character, so type it again";
constexpr const char* kUpperCase = "write it in upper case if it is a keyword";

}  // namespace

std::string AdviceOnFunctionRule(const Rule& rule, Dialect dialect) {
  const std::string_view pattern = rule.pattern;
  if (HasInvisibleSpace(pattern)) return kRetype;
  if (dialect == Dialect::kTau) {
    if (pattern.find('*') != std::string_view::npos && pattern.find('(') == std::string_view::npos) {
      return "the wildcard for TAU's routines is #, not *";
    }
  } else if (LooksLikeKeyword(pattern)) {
    return kUpperCase;
  } else if (pattern.starts_with("_Z") && !rule.mangled) {
    return "put MANGLED before a linker name";
  } else if (pattern.starts_with('"') || pattern.starts_with('\'')) {
    return "remove the quotes, which Score-P takes as part of the name";
  } else if (LooksCutAtSpace(pattern)) {
    return "a space ends a pattern, so put a backslash before each one in a signature, or use MANGLED names";
  }
  return "check its spelling, and whether the function was inlined";
}

std::string AdviceOnFileRule(const Rule& rule, Dialect dialect) {
  if (HasInvisibleSpace(rule.pattern)) return kRetype;
  if (dialect == Dialect::kScoreP) {
    if (LooksLikeKeyword(rule.pattern)) return kUpperCase;
    if (!rule.pattern.starts_with('/') && !rule.pattern.starts_with('*')) {
      return "it has to match the whole absolute path, so start it with */";
    }
  }
  return "check its spelling, and that the file was compiled with flip cc and -g";
}

}  // namespace flip::filter
