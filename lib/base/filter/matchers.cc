#include "base/filter/matchers.h"

#include <algorithm>

#include "base/filter/declarations.h"
#include "base/filter/signature.h"
#include "base/names/demangle.h"
#include "base/names/fortran_names.h"
#include "base/names/spellings.h"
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

bool HasWildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

// Backslashes before letters are from \xNN.
std::string WithoutEscapes(std::string_view pattern) {
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '\\' && at + 1 < pattern.size() && !IsIdentifierLetter(pattern[at + 1])) ++at;
    text += pattern[at];
  }
  return text;
}

}  // namespace

FunctionMatcher::FunctionMatcher(const Rules& rules) : tau_(rules.dialect == Dialect::kTau) {
  uint32_t index = 0;
  for (const Rule& rule : rules.functions.rules) Add(rule, index++);
  for (PatternIndex* patterns :
       {&linker_names_, &display_names_, &whole_names_, &bare_names_, &template_names_, &signatures_,
        &instances_, &with_typedefs_, &c_names_, &fortran_names_}) {
    patterns->ChooseAnchors();
  }
}

void FunctionMatcher::Add(const Rule& rule, uint32_t index) {
  const std::string pattern = tau_ ? TauToFnmatch(WithoutTauMarks(rule.pattern), '#') : rule.pattern;
  const std::optional<std::string> procedure = ModuleProcedure(pattern);
  if (procedure) fortran_names_.Add(LowerCase(*procedure), index);
  // `*` matches any spelling, and this one needs no demangling.
  if (rule.mangled || pattern == "*" || pattern.starts_with("_Z")) linker_names_.Add(pattern, index);
  if (rule.mangled || pattern == "*") return;
  if (pattern.starts_with("_Z")) AddOtherStructor(pattern, index);

  const std::string plain =
      rule.lacks_escapes ? WithLiteralPointers(ReplaceAll(pattern, "\t", " ")) : pattern;
  display_names_.Add(plain, index);
  whole_names_.Add(LiteralGlob(WithoutEscapes(pattern)), index);
  if (pattern.find_first_of("*?(<") == std::string::npos) bare_names_.Add(pattern, index);
  fortran_names_.Add(LowerCase(pattern), index);
  // TAU's source instrumenter may leave out the module.
  if (tau_ && !HasWildcard(pattern)) fortran_names_.Add("*::" + LowerCase(pattern), index);
  const std::string spaced = ReplaceAll(plain, "\\ ", " ");
  AddSignature(WithDemanglerWords(spaced), index);
  if (const std::optional<std::string> declaration = tau_ ? std::nullopt : WithSpacesForStars(spaced))
    AddSignature(WithDemanglerWords(*declaration), index);
}

// Compilers differ in which of a constructor's two symbols they write.
void FunctionMatcher::AddOtherStructor(std::string symbol, uint32_t index) {
  const std::optional<size_t> digit = StructorDigit(symbol);
  if (!digit) return;
  symbol[*digit] = symbol[*digit] == '1' ? '2' : '1';
  linker_names_.Add(symbol, index);
}

void FunctionMatcher::AddSignature(const std::string& pattern, uint32_t index) {
  if (auto instance = HasBindings(pattern) ? OverloadPattern(pattern, Strictness::kStrict) : std::nullopt)
    instances_.Add(std::move(*instance), index);
  if (auto guess = OverloadPattern(pattern, Strictness::kLoose)) with_typedefs_.Add(std::move(*guess), index);
  const Signature signature = SplitSignature(pattern);
  const bool is_plain = signature.return_type.empty() && signature.parameters.empty();
  if (HasBindings(pattern) || (is_plain && pattern.find_first_of("<{") == std::string::npos)) return;
  // Symbols lack the return type, and without it `void *` would match everything.
  const bool has_name = std::ranges::any_of(signature.name, IsIdentifierLetter);
  if (!has_name && !signature.return_type.empty()) return;
  if (signature.parameters.empty()) template_names_.Add(CanonicalSignature(signature), index);
  if (!is_plain) signatures_.Add(CanonicalSignature(signature), index);
  // Score-P shows C functions without parameters, but the main of a C++ program with them.
  if (tau_ ? has_name : signature.name == "main") c_names_.Add(std::string(signature.name), index);
}

void FunctionMatcher::Match(std::string_view symbol, std::vector<uint32_t>& rules) const {
  std::vector<uint32_t> guesses;
  Match(symbol, rules, guesses);
}

void FunctionMatcher::Match(std::string_view symbol, std::vector<uint32_t>& rules,
                            std::vector<uint32_t>& guesses) const {
  const std::string original(WithoutCloneSuffix(symbol));
  const bool is_cxx = symbol.starts_with("_Z");
  linker_names_.Match(original, rules);
  if (original != symbol) {
    linker_names_.Match(std::string(symbol), rules);
    if (!is_cxx && !ScorepFortranName(symbol)) display_names_.Match(std::string(symbol), rules);
    // gfortran numbers a contained procedure, as in `inner.0`.
    if (symbol.find_first_of("0123456789", original.size()) == original.size() + 1)
      fortran_names_.Match(original, rules);
  }
  if (!whole_names_.empty() && (symbol.find('.') != std::string_view::npos || !IsUtf8(symbol))) {
    const std::string reported = Printable(ReportedName(symbol));
    whole_names_.Match(reported, rules);
    whole_names_.Match(BareName(reported), rules);
  }
  if (!is_cxx) {
    MatchCOrFortran(original, rules);
  } else if (!display_names_.empty()) {
    MatchCxx(original, rules, guesses);
  }
}

void FunctionMatcher::MatchCOrFortran(const std::string& symbol, std::vector<uint32_t>& rules) const {
  // A wildcard such as `_*` is not meant for the symbol of gfortran's module procedure.
  const std::string shown = tau_ ? symbol : ScorepFortranName(symbol).value_or(symbol);
  display_names_.Match(shown, rules);
  c_names_.Match(symbol, rules);
  const std::string reported = Demangle(symbol);
  if (reported != shown) display_names_.Match(reported, rules);
  if (!fortran_names_.empty()) MatchFortran(symbol, reported, rules);
}

void FunctionMatcher::MatchFortran(const std::string& symbol, const std::string& reported,
                                   std::vector<uint32_t>& rules) const {
  if (reported == "MAIN" && symbol != reported) {
    for (const char* name : {"MAIN__", "MAIN_", "_QQmain"}) whole_names_.Match(name, rules);
  } else if (reported != symbol) {
    fortran_names_.Match(LowerCase(reported), rules);
    whole_names_.Match(ReplaceAll(reported, "::", "_") + '_', rules);  // NVIDIA's compiler
  } else if (symbol.ends_with('_') && !symbol.starts_with('_') && LowerCase(symbol) == symbol) {
    fortran_names_.Match(symbol, rules);
    fortran_names_.Match(ModuleProcedure(symbol).value_or(symbol.substr(0, symbol.size() - 1)), rules);
  }
}

void FunctionMatcher::MatchCxx(const std::string& symbol, std::vector<uint32_t>& rules,
                               std::vector<uint32_t>& guesses) const {
  const std::string demangled = Demangle(symbol);
  display_names_.Match(demangled, rules);
  whole_names_.Match(demangled, rules);
  const std::string untagged = WithoutAbiTags(demangled);
  const Signature signature = SplitSignature(untagged);
  const std::string name(signature.name);
  display_names_.Match(name, rules);
  if (!bare_names_.empty() && name.find_first_of("<(") != std::string::npos)
    bare_names_.Match(BareName(name + "()"), rules);
  if (!template_names_.empty())
    template_names_.Match(CanonicalSignature({.return_type = {}, .name = name, .parameters = {}}), rules);
  const bool has_overloads = !instances_.empty() || !with_typedefs_.empty();
  if (signatures_.empty() && !has_overloads) return;
  const std::string canonical = CanonicalSignature(signature);
  signatures_.Match(canonical, rules);
  if (!has_overloads) return;
  const std::string overload = OverloadText(canonical, signature.parameters);
  instances_.Match(overload, rules);
  with_typedefs_.Match(overload, guesses);
}

FileMatcher::FileMatcher(const Rules& rules) {
  for (uint32_t index = 0; index < rules.files.rules.size(); ++index) {
    std::string_view pattern = rules.files.rules[index].pattern;
    if (rules.dialect == Dialect::kScoreP) {
      paths_.Add(std::string(pattern), index);
    } else if (pattern.find('/') == std::string_view::npos) {
      base_names_.Add(TauToFnmatch(pattern, '*'), index);
    } else {
      paths_.Add(TauToFnmatch(pattern, '*'), index);
      // TAU sees a path as the compiler was given it, so a relative one stands for the end of ours.
      while (pattern.starts_with("./") || pattern.starts_with("../"))
        pattern.remove_prefix(pattern.find('/') + 1);
      if (!pattern.starts_with('/')) paths_.Add("*/" + TauToFnmatch(pattern, '*'), index);
    }
  }
  paths_.ChooseAnchors();
  base_names_.ChooseAnchors();
}

void FileMatcher::Match(const std::string& path, std::vector<uint32_t>& rules) const {
  paths_.Match(path, rules);
  base_names_.Match(path.substr(path.rfind('/') + 1), rules);
}

}  // namespace flip::filter
