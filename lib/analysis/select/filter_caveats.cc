#include "analysis/select/filter_caveats.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "base/filter/advice.h"
#include "base/filter/matchers.h"
#include "base/filter/nearest.h"
#include "base/filter/parser.h"
#include "base/mapped_file.h"
#include "base/names/demangle.h"
#include "base/quantity.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

using filter::Dialect;
using filter::Rule;

std::string DescribeUnreadable(const Profiler& profiler, Dialect dialect, std::string_view text) {
  if (profiler.kind == ProfilerKind::kFlip) return "";
  if (dialect == Dialect::kTau) {
    return profiler.kind == ProfilerKind::kTau
               ? ""
               : "only TAU and FLIP read this format; give --tool tau or flip";
  }
  if (!profiler.is_scorep()) return "only Score-P and FLIP read this format; give --tool scorep or flip";
  if (text.find('\r') != std::string_view::npos || text.starts_with("\xef\xbb\xbf")) {
    return "Score-P 8.4 aborts on CRLF and on a byte-order mark; convert the file with dos2unix";
  }
  return "";
}

// Clang's hooks show a C++ function demangled. The GCC plug-in shows a declaration, which a symbol does not
// tell, but which has a return type and parameters.
bool ScorepMisses(const Profiler& profiler, const Rule& rule, const std::string& symbol) {
  const std::string& pattern = rule.pattern;
  const std::string original(WithoutCloneSuffix(symbol));
  const auto fits = [&](const std::string& name) { return MatchesGlob(pattern, name); };
  if (rule.lacks_escapes) return true;
  if (rule.mangled) return !fits(symbol) && !fits(original);
  if (!symbol.starts_with("_Z")) {
    // The GCC plug-in shows a Fortran procedure as its source does.
    const bool fits_source = profiler.costs.before_inlining && original.ends_with('_') &&
                             fits(original.substr(0, original.size() - 1));
    return !fits(symbol) && !fits(ScorepFortranName(original).value_or(original)) && !fits_source &&
           original != "main";
  }
  if (!profiler.costs.before_inlining) {
    return !fits(Demangle(original));
  }
  const size_t parameters = pattern.find('(');
  const bool fits_start = pattern.starts_with('*') || pattern.find(' ') < parameters || StructorDigit(symbol);
  return !fits_start || (parameters == std::string::npos && !pattern.ends_with('*'));
}

std::string LikeIt(size_t rules) {
  return rules > 1 ? " (" + Counted(rules - 1, "more rule is", "more rules are") + " like it)" : "";
}

void JudgeFunctionRules(const Model& model, const filter::Rules& rules, std::vector<std::string>& caveats) {
  const std::vector<Rule>& list = rules.functions.rules;
  const filter::FunctionMatcher matcher(rules);
  const bool is_for_scorep = model.profiler.is_scorep() && rules.dialect == Dialect::kScoreP;
  std::vector<bool> matched(list.size());
  std::vector<std::string_view> symbols;
  std::map<uint32_t, std::string> missed;  // By rule, the name of a function.
  for (const Unit& unit : model.units) {
    for (const std::string& symbol : unit.spellings) {
      std::vector<uint32_t> matches;
      matcher.Match(symbol, matches);
      symbols.push_back(symbol);
      for (const uint32_t index : matches) matched[index] = true;
      if (matches.empty() || !is_for_scorep || !unit.can_be_recorded()) continue;
      const uint32_t decisive = std::ranges::max(matches);
      if (ScorepMisses(model.profiler, list[decisive], symbol)) missed.try_emplace(decisive, unit.name);
    }
  }
  if (!missed.empty()) {
    const auto& [index, name] = *missed.begin();
    caveats.push_back(rules.Message(
        list[index].line,
        absl::StrCat("the prediction applies ", Quoted(list[index].pattern), " to ", Quoted(name),
                     ", but Score-P spells that name otherwise and will not", LikeIt(missed.size()),
                     "; put * before and after the bare name, or use MANGLED names")));
  }
  if (const size_t idle = std::ranges::count(matched, false); idle > 0) {
    const auto index =
        static_cast<uint32_t>(std::find(matched.begin(), matched.end(), false) - matched.begin());
    const Rule& rule = list[index];
    filter::NearestFunctions nearest;
    nearest.Consider(rules.functions, matched, symbols);
    caveats.push_back(rules.Message(
        rule.line, absl::StrCat(Quoted(rule.pattern), " matches no function that ran", LikeIt(idle), "; ",
                                AdviceOnFunctionRule(rule, rules.dialect, nearest.NameFor(index)))));
  }
}

}  // namespace

std::vector<std::string> CaveatsOfFilter(const Model& model, const std::string& path) {
  const MappedFile file(path);
  const filter::Rules rules = filter::ParseFilter(AsText(file.bytes()), path);
  std::vector<std::string> caveats;
  const std::string unreadable = DescribeUnreadable(model.profiler, rules.dialect, AsText(file.bytes()));
  if (!unreadable.empty()) caveats.push_back(rules.Message(0, unreadable));
  if (rules.dialect == Dialect::kScoreP && std::ranges::none_of(rules.functions.rules, &Rule::excludes) &&
      std::ranges::none_of(rules.files.rules, &Rule::excludes)) {
    const bool is_allow_list = rules.functions.excludes_by_default;
    if (!is_allow_list)
      caveats.push_back(rules.Message(0, "no rule excludes anything; start an allow-list with EXCLUDE *"));
    if (is_allow_list && model.profiler.is_scorep())
      caveats.push_back(rules.Message(
          0,
          "the prediction takes this for PIRA's allow-list, but Score-P will not; start it with EXCLUDE *"));
  }
  JudgeFunctionRules(model, rules, caveats);
  return caveats;
}

}  // namespace flip::analysis::selection
