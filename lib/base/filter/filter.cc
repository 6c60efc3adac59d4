#include "base/filter/filter.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/filter/advice.h"
#include "base/filter/parser.h"
#include "base/mapped_file.h"
#include "base/names/large_stack.h"
#include "base/text.h"

namespace flip {
namespace {

using filter::Rule;
using filter::RuleList;

constexpr int32_t kNoRule = -1;
constexpr const char* kStrippedHint =
    " have no name for a rule to match, because it is stripped; use the unstripped file";

// Marks the rules in `matches`, empties it, and returns the last of them.
int32_t TakeMatches(std::vector<uint32_t>& matches, std::vector<bool>& matched) {
  int32_t last = kNoRule;
  for (const uint32_t rule : matches) {
    matched[rule] = true;
    last = std::max(last, static_cast<int32_t>(rule));
  }
  matches.clear();
  return last;
}

bool Excludes(const RuleList& list, int32_t rule) {
  return rule == kNoRule ? list.excludes_by_default : list.rules[rule].excludes;
}

bool CanExclude(const RuleList& list) {
  return list.excludes_by_default || std::ranges::any_of(list.rules, &Rule::excludes);
}

std::string AddressName(const ElfImage& image, uint32_t address) {
  std::array<char, 2 * sizeof address> digits{};
  return std::string(FileName(image.path()))
      .append("+0x")
      .append(digits.begin(), std::to_chars(digits.begin(), digits.end(), address, 16).ptr);
}

std::string ShareOf(size_t count, size_t total, const ElfImage& image) {
  return std::to_string(count) + " of the " + std::to_string(total) + " functions in " +
         Printable(image.path());
}

}  // namespace

Filter Filter::Load(const std::string& path) {
  std::optional<MappedFile> file;
  try {
    file.emplace(path);
  } catch (const Error& error) {
    throw Error(std::string(error.what()) + "; give --filter or FLIP_FILTER the path of a filter file");
  }
  std::optional<Filter> loaded;
  OnLargeStack([&] { loaded.emplace(filter::ParseFilter(AsText(file->bytes()), path)); });
  return std::move(loaded.value());
}

Filter::Filter(filter::Rules rules)
    : rules_(std::move(rules)),
      function_matcher_(rules_),
      file_matcher_(rules_),
      function_rule_matched_(rules_.functions.rules.size()),
      file_rule_matched_(rules_.files.rules.size()) {}

std::vector<bool> Filter::Excluded(const ElfImage& image, const SledMap& map,
                                   std::span<const std::string> source_files) {
  std::vector<bool> excluded =
      rules_.functions.rules.empty() ? std::vector<bool>(map.functions.size()) : ExcludedByName(image, map);
  if (NeedsSourceFiles()) ExcludeByFile(image, source_files, excluded);
  for (const bool is_excluded : excluded) (is_excluded ? any_excluded_ : any_included_) = true;
  return excluded;
}

// Gives each function that has a name its last rule, and returns the names. A function may have several: two
// constructors, or functions that the linker folded.
std::vector<std::string_view> Filter::MatchSymbols(const ElfImage& image, const SledMap& map,
                                                   std::vector<std::optional<int32_t>>& last_rules) {
  std::vector<std::string_view> symbols;
  std::vector<std::pair<size_t, uint32_t>> guessed;  // Functions and rules.
  std::unordered_set<uint32_t> exact;
  std::vector<uint32_t> matches;
  for (size_t index = 0; index < image.symbol_count(); ++index) {
    const std::optional<ElfSymbol> symbol = image.FunctionSymbol(index);
    if (!symbol) continue;
    const auto function =
        std::ranges::lower_bound(map.functions, symbol->address, {}, &SledFunction::address);
    if (function == map.functions.end() || function->address != symbol->address) continue;
    symbols.push_back(symbol->name);
    std::vector<uint32_t> guesses;
    function_matcher_.Match(symbol->name, matches, guesses);
    for (const uint32_t rule : guesses) guessed.emplace_back(function - map.functions.begin(), rule);
    exact.insert(matches.begin(), matches.end());
    std::optional<int32_t>& last = last_rules[function - map.functions.begin()];
    last = std::max(last.value_or(kNoRule), TakeMatches(matches, function_rule_matched_));
  }
  for (const auto& [function, rule] : guessed) {
    if (exact.contains(rule)) continue;
    function_rule_matched_[rule] = true;
    last_rules[function] = std::max(last_rules[function].value_or(kNoRule), static_cast<int32_t>(rule));
  }
  return symbols;
}

std::vector<bool> Filter::ExcludedByName(const ElfImage& image, const SledMap& map) {
  std::vector<std::optional<int32_t>> last_rules(map.functions.size());
  const std::vector<std::string_view> symbols = MatchSymbols(image, map, last_rules);
  std::vector<uint32_t> matches;
  int32_t rule_for_nameless = kNoRule;
  if (const size_t nameless = std::ranges::count_if(last_rules, [](auto rule) { return !rule; });
      nameless > 0) {
    function_matcher_.Match("", matches);
    rule_for_nameless = TakeMatches(matches, function_rule_matched_);
    if (image.stripped())
      module_warnings_.insert(ShareOf(nameless, last_rules.size(), image) + kStrippedHint);
  }
  std::vector<bool> excluded;
  excluded.reserve(last_rules.size());
  for (size_t index = 0; index < last_rules.size(); ++index) {
    if (!last_rules[index])
      function_matcher_.MatchAddress(AddressName(image, map.functions[index].address), matches);
    const int32_t last =
        std::max(last_rules[index].value_or(rule_for_nameless), TakeMatches(matches, function_rule_matched_));
    excluded.push_back(Excludes(rules_.functions, last));
  }
  nearest_.Consider(rules_.functions, function_rule_matched_, symbols);
  return excluded;
}

void Filter::ExcludeByFile(const ElfImage& image, std::span<const std::string> source_files,
                           std::vector<bool>& excluded) {
  std::unordered_map<std::string_view, bool> verdicts;
  std::vector<uint32_t> matches;
  size_t unknown = excluded.size();
  for (size_t index = 0; index < source_files.size(); ++index) {
    const std::string& file = source_files[index];
    if (file.empty()) continue;
    --unknown;
    any_source_file_ = true;
    const auto [verdict, added] = verdicts.try_emplace(file);
    if (added) {
      file_matcher_.Match(file, matches);
      verdict->second = Excludes(rules_.files, TakeMatches(matches, file_rule_matched_));
    }
    if (verdict->second) excluded[index] = true;
  }
  // Even with -g, a few functions that the compiler made up have no file.
  if (unknown > excluded.size() / 2) {
    module_warnings_.insert("file rules skip " + ShareOf(unknown, excluded.size(), image) +
                            ", which have no debug information; compile with -g");
  }
}

std::vector<std::string> Filter::GeneralWarnings() const {
  std::vector<std::string> lines;
  const auto warn = [&](const std::string& text) { lines.push_back(rules_.Message(0, text)); };
  if (any_excluded_ && !any_included_) {
    const auto star =
        std::ranges::find_if(rules_.functions.rules.rbegin(), rules_.functions.rules.rend(),
                             [](const Rule& rule) { return rule.excludes && rule.pattern == "*"; });
    const bool by_star = rules_.dialect == filter::Dialect::kScoreP && star != rules_.functions.rules.rend();
    warn("the filter excludes every function" +
         (by_star ? " (line " + std::to_string(star->line) + " excludes *)" : "") +
         "; include the ones to be profiled");
  }
  if (rules_.functions.rules.empty() && rules_.files.rules.empty()) {
    warn("the filter has no rules, so it excludes nothing; add some, or run without it");
  } else if (!CanExclude(rules_.functions) && !CanExclude(rules_.files)) {
    warn("the filter has only INCLUDE rules, so it excludes nothing; put EXCLUDE * first to keep only those");
  }
  // Most of a system's libraries are stripped, which is worth a word only if a rule has missed its function.
  const bool all_rules_matched = std::ranges::count(function_rule_matched_, false) == 0;
  for (const std::string& text : module_warnings_) {
    if (!all_rules_matched || !text.ends_with(kStrippedHint)) warn(text);
  }
  lines.insert(lines.end(), rules_.notes.begin(), rules_.notes.end());
  return lines;
}

std::vector<std::string> Filter::Warnings(size_t max_lines) const {
  std::vector<std::string> lines = GeneralWarnings();
  size_t total = lines.size();
  const auto warn = [&](const Rule& rule, const auto& fault) {
    if (++total <= max_lines) lines.push_back(rules_.Message(rule.line, Quoted(rule.pattern) + fault()));
  };
  // Without any debug information, that warning says it all.
  for (size_t index = 0; any_source_file_ && index < rules_.files.rules.size(); ++index) {
    const Rule& rule = rules_.files.rules[index];
    if (!file_rule_matched_[index])
      warn(rule, [&] { return " matches no source file; " + AdviceOnFileRule(rule, rules_.dialect); });
  }
  std::vector<const Rule*> foreign;
  for (uint32_t index = 0; index < rules_.functions.rules.size(); ++index) {
    const Rule& rule = rules_.functions.rules[index];
    if (function_rule_matched_[index]) continue;
    if (NamesNoFunction(rule)) {
      foreign.push_back(&rule);
    } else {
      warn(rule, [&] {
        return " matches no function; " + AdviceOnFunctionRule(rule, rules_.dialect, nearest_.NameFor(index));
      });
    }
  }
  if (!foreign.empty()) {
    warn(*foreign.front(), [&] {
      return (foreign.size() == 1 ? " is"
                                  : " and " + std::to_string(foreign.size() - 1) + " more like it are") +
             std::string(
                 " for another tool's own regions, and ignored; FLIP filters only functions with sleds");
    });
  }
  if (total > max_lines) {
    lines.resize(max_lines);
    if (max_lines > 0) {
      lines.back() = rules_.Message(0, std::to_string(total - max_lines + 1) +
                                           " more warnings; flip check --filter FILTER PROGRAM lists them");
    }
  }
  return lines;
}

}  // namespace flip
