#include "analysis/select/model/unit_sets.h"

#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <set>

#include "analysis/run/names/linker_names.h"
#include "analysis/run/names/lookup.h"
#include "base/filter/matchers.h"
#include "base/filter/parser.h"
#include "base/mapped_file.h"
#include "base/names/name_query.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

std::vector<UnitId> UnitsWhere(const Model& model, const std::function<bool(const Unit&)>& holds) {
  std::vector<UnitId> found;
  for (UnitId id = 0; id < model.units.size(); ++id) {
    if (holds(model.units[id])) found.push_back(id);
  }
  return found;
}

bool Fits(const Unit& unit, const std::string& pattern, int flags) {
  const auto fits = [&](const std::string& text) { return MatchesGlob(pattern, text, flags); };
  const bool is_fortran_procedure =
      unit.name.ends_with('_') && fits(unit.name.substr(0, unit.name.size() - 1));
  return fits(unit.name) || is_fortran_procedure || std::ranges::any_of(unit.spellings, fits) ||
         MatchesGlob("*::" + pattern, "::" + BareName(unit.name), flags);
}

// Null if none matches.
const filter::Rule* LastRule(const filter::RuleList& list, const std::vector<uint32_t>& matches) {
  return matches.empty() ? nullptr : &list.rules[std::ranges::max(matches)];
}

bool Excludes(const filter::RuleList& list, const filter::Rule* last) {
  return last == nullptr ? list.excludes_by_default : last->excludes;
}

}  // namespace

std::vector<UnitId> UnitsMatching(const Model& model, const std::string& pattern) {
  std::vector<UnitId> found = UnitsWhere(model, [&](const Unit& unit) {
    return unit.name == pattern || std::ranges::binary_search(unit.spellings, pattern);
  });
  for (const int flags : {0, FNM_CASEFOLD}) {
    if (found.empty())
      found = UnitsWhere(model, [&](const Unit& unit) { return Fits(unit, pattern, flags); });
  }
  if (!found.empty()) return found;
  NameQuery query(pattern);
  for (UnitId id = 0; id < model.units.size(); ++id) {
    query.Offer(id, {.name = model.units[id].name});
    for (const std::string& symbol : model.units[id].spellings)
      query.Offer(id, {.name = ReportedName(symbol), .symbol = symbol});
  }
  found = query.found();
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<UnitId> UnitsOfFunctions(const Model& model, std::span<const GraphFunction* const> functions) {
  std::set<std::string> names;
  for (const GraphFunction* function : functions) names.insert(SourceLevelName(function->symbol));
  return UnitsWhere(model, [&](const Unit& unit) {
    return std::ranges::any_of(
        unit.spellings, [&](const std::string& symbol) { return names.contains(SourceLevelName(symbol)); });
  });
}

Choice ApplyFilter(const Model& model, const std::string& path, std::vector<std::string>& warnings) {
  const filter::Rules rules = filter::ParseFilter(AsText(MappedFile(path).bytes()), path);
  warnings.insert(warnings.end(), rules.notes.begin(), rules.notes.end());
  const filter::FunctionMatcher function_matcher(rules);
  const filter::FileMatcher file_matcher(rules);
  const auto excludes_file = [&](const std::string& file) {
    std::vector<uint32_t> matches;
    file_matcher.Match(file, matches);
    return Excludes(rules.files, LastRule(rules.files, matches));
  };

  Choice choice{UnitSet(model.units.size()), rules.functions.rules.size() + rules.files.rules.size()};
  for (UnitId id = 0; id < model.units.size(); ++id) {
    const Unit& unit = model.units[id];
    if (!unit.can_be_recorded()) continue;
    std::vector<uint32_t> matches;
    if (unit.spellings.empty()) function_matcher.Match("", matches);
    for (const std::string& symbol : unit.spellings) function_matcher.Match(symbol, matches);
    const filter::Rule* last = LastRule(rules.functions, matches);
    if (Excludes(rules.functions, last)) continue;
    if (!unit.files.empty() && std::ranges::all_of(unit.files, excludes_file)) continue;
    const bool is_named = last != nullptr && last->pattern != "*";
    choice.units[id] = is_named || !unit.declared_inline || !model.profiler.costs.skips_inline_functions;
  }
  if (!rules.files.rules.empty() &&
      std::ranges::all_of(model.units, [](const Unit& unit) { return unit.files.empty(); })) {
    warnings.push_back(
        rules.Message(0, "file rules are left out, as no source file is known; compile with -g"));
  }
  return choice;
}

}  // namespace flip::analysis::selection
