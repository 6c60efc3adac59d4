#include "base/filter/matchers.h"

#include <algorithm>

#include "base/demangle.h"
#include "base/filter/signature.h"
#include "base/text.h"

namespace flip::filter {
namespace {

std::string TauToFnmatch(std::string_view pattern, char wildcard) {
  std::string result;
  for (const char letter : pattern) {
    if (letter != wildcard && (letter == '*' || letter == '[' || letter == '\\')) result += '\\';
    result += letter == wildcard ? '*' : letter;
  }
  return result;
}

// TAU marks a C function with " C", and lists made from a profile add " [{FILE} {LINE,COLUMN}...]".
std::string_view WithoutTauMarks(std::string_view pattern) {
  pattern = Trim(pattern.substr(0, pattern.find(" [{")));
  if (pattern.ends_with(" C")) pattern.remove_suffix(2);
  return Trim(pattern);
}

struct FunctionPatterns {
  void Add(const Rule& rule, uint32_t index, bool tau) {
    const std::string pattern = tau ? TauToFnmatch(WithoutTauMarks(rule.pattern), '#') : rule.pattern;
    // `*` matches any spelling, and this one needs no demangling.
    if (rule.mangled || pattern == "*" || (tau && pattern.starts_with("_Z"))) {
      linker_names.push_back({pattern, index});
      return;
    }
    display_names.push_back({pattern, index});
    AddSignature(WithDemanglerWords(ReplaceAll(pattern, "\\ ", " ")), index, tau);
  }

  void AddSignature(const std::string& pattern, uint32_t index, bool tau) {
    const Signature signature = SplitSignature(pattern);
    if (signature.return_type.empty() && signature.parameters.empty()) return;
    // Symbols lack the return type, and without it `void *` would match everything.
    const bool has_name = std::ranges::any_of(signature.name, IsIdentifierLetter);
    if (!has_name && !signature.return_type.empty()) return;
    signatures.push_back({CanonicalSignature(signature), index});
    // Score-P shows C functions without parameters, but the main of a C++ program with them.
    if (tau ? has_name : signature.name == "main") c_names.push_back({std::string(signature.name), index});
  }

  std::vector<Pattern> linker_names;
  std::vector<Pattern> display_names;
  std::vector<Pattern> signatures;
  std::vector<Pattern> c_names;
};

}  // namespace

FunctionMatcher::FunctionMatcher(const Rules& rules) : tau_(rules.dialect == Dialect::kTau) {
  FunctionPatterns patterns;
  uint32_t index = 0;
  for (const Rule& rule : rules.functions.rules) patterns.Add(rule, index++, tau_);
  linker_names_ = PatternIndex(std::move(patterns.linker_names));
  display_names_ = PatternIndex(std::move(patterns.display_names));
  signatures_ = PatternIndex(std::move(patterns.signatures));
  c_names_ = PatternIndex(std::move(patterns.c_names));
}

void FunctionMatcher::Match(std::string_view symbol, std::vector<uint32_t>& rules) const {
  const std::string original(WithoutCloneSuffix(symbol));
  const bool is_cxx = symbol.starts_with("_Z");
  linker_names_.Match(original, rules);
  if (original != symbol) {
    linker_names_.Match(std::string(symbol), rules);
    if (!is_cxx && !ScorepFortranName(symbol)) display_names_.Match(std::string(symbol), rules);
  }
  if (display_names_.empty()) return;
  if (is_cxx) {
    MatchCxx(original, rules);
  } else {
    MatchCOrFortran(original, rules);
  }
}

void FunctionMatcher::MatchCOrFortran(const std::string& symbol, std::vector<uint32_t>& rules) const {
  // Score-P shows the symbol of gfortran's module procedure to MANGLED rules only.
  const std::string shown = tau_ ? symbol : ScorepFortranName(symbol).value_or(symbol);
  display_names_.Match(shown, rules);
  c_names_.Match(symbol, rules);
  if (const std::string reported = Demangle(symbol); reported != shown) display_names_.Match(reported, rules);
}

void FunctionMatcher::MatchCxx(const std::string& symbol, std::vector<uint32_t>& rules) const {
  const std::string demangled = Demangle(symbol);
  display_names_.Match(demangled, rules);
  const std::string untagged = WithoutAbiTags(demangled);
  const Signature signature = SplitSignature(untagged);
  display_names_.Match(std::string(signature.name), rules);
  if (!signatures_.empty()) signatures_.Match(CanonicalSignature(signature), rules);
}

FileMatcher::FileMatcher(const Rules& rules) {
  std::vector<Pattern> paths;
  std::vector<Pattern> base_names;
  for (uint32_t index = 0; index < rules.files.rules.size(); ++index) {
    std::string_view pattern = rules.files.rules[index].pattern;
    if (rules.dialect == Dialect::kScoreP) {
      paths.push_back({std::string(pattern), index});
    } else if (pattern.find('/') == std::string_view::npos) {
      base_names.push_back({TauToFnmatch(pattern, '*'), index});
    } else {
      paths.push_back({TauToFnmatch(pattern, '*'), index});
      // TAU sees a path as the compiler was given it, so a relative one stands for the end of ours.
      while (pattern.starts_with("./") || pattern.starts_with("../"))
        pattern.remove_prefix(pattern.find('/') + 1);
      if (!pattern.starts_with('/')) paths.push_back({"*/" + TauToFnmatch(pattern, '*'), index});
    }
  }
  paths_ = PatternIndex(std::move(paths));
  base_names_ = PatternIndex(std::move(base_names));
}

void FileMatcher::Match(const std::string& path, std::vector<uint32_t>& rules) const {
  paths_.Match(path, rules);
  base_names_.Match(path.substr(path.rfind('/') + 1), rules);
}

}  // namespace flip::filter
