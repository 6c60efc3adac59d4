#include "base/filter/nearest.h"

#include <algorithm>
#include <bitset>
#include <tuple>
#include <utility>
#include <vector>

#include "base/filter/advice.h"
#include "base/filter/signature.h"
#include "base/lists.h"
#include "base/names/cxx_name.h"
#include "base/names/demangle.h"
#include "base/names/fortran_names.h"
#include "base/names/spellings.h"
#include "base/text.h"

namespace flip::filter {
namespace {

constexpr double kLeastLikeness = 0.4;
constexpr size_t kPairs = 2048;

using Pairs = std::bitset<kPairs>;

template <typename Visit>
void ForEachPair(std::string_view text, Visit visit) {
  size_t previous = 0;
  for (const char letter : LowerCase(text) + ' ') {
    const size_t current = IsIdentifierLetter(letter) ? static_cast<size_t>(letter) : 0;
    if (current != 0 || previous != 0) visit((previous * 75 + current) % kPairs);
    previous = current;
  }
}

Pairs PairsOf(std::string_view text) {
  Pairs pairs;
  ForEachPair(text, [&](size_t pair) { pairs.set(pair); });
  return pairs;
}

std::vector<size_t> DistinctPairs(std::string_view text) {
  std::vector<size_t> pairs;
  ForEachPair(text, [&](size_t pair) { pairs.push_back(pair); });
  SortAndDropRepeats(pairs);
  return pairs;
}

double Likeness(size_t shared, size_t left, size_t right) {
  return 2.0 * static_cast<double>(shared) / static_cast<double>(std::max<size_t>(left + right, 1));
}

// The last identifier before the parameters, without Fortran's underscore. For an operator that is its class.
std::string OwnName(std::string_view name) {
  if (name.starts_with("_Z")) return std::string(cxx_names::LastIdentifier(name));
  std::string bare = BareName(ModuleProcedure(name).value_or(std::string(name)));
  bare.resize(std::min(bare.find("::operator"), bare.size()));
  while (!bare.empty() && (!IsIdentifierLetter(bare.back()) || bare.back() == '_')) bare.pop_back();
  return {std::ranges::find_if_not(bare.rbegin(), bare.rend(), IsIdentifierLetter).base(), bare.end()};
}

struct Wanted {
  uint32_t rule;
  size_t own_pairs;
  std::vector<size_t> whole_pairs;
  double own_likeness = kLeastLikeness;  // Of the candidates, which share one own name.
  std::span<const std::string_view> candidates = {};
};

using ByOwnName = std::unordered_map<std::string, std::vector<std::string_view>>;

void FindCandidates(const ByOwnName& symbols, const std::vector<std::vector<uint32_t>>& wanted_by_pair,
                    std::vector<Wanted>& wanted) {
  std::vector<size_t> shared(wanted.size());
  for (const auto& [own_name, namesakes] : symbols) {
    const std::vector<size_t> pairs = DistinctPairs(own_name);
    for (const size_t pair : pairs) {
      for (const uint32_t index : wanted_by_pair[pair]) ++shared[index];
    }
    for (size_t index = 0; index < wanted.size(); ++index) {
      if (shared[index] == 0) continue;
      const double likeness =
          Likeness(std::exchange(shared[index], 0), pairs.size(), wanted[index].own_pairs);
      if (likeness < wanted[index].own_likeness) continue;
      wanted[index].own_likeness = likeness;
      wanted[index].candidates = namesakes;
    }
  }
}

}  // namespace

void NearestFunctions::Consider(const RuleList& list, const std::vector<bool>& matched,
                                std::span<const std::string_view> symbols) {
  std::vector<Wanted> wanted;
  std::vector<std::vector<uint32_t>> wanted_by_pair(kPairs);
  for (uint32_t rule = 0; rule < matched.size() && wanted.size() < kMaxRules; ++rule) {
    if (matched[rule] || NamesNoFunction(list.rules[rule])) continue;
    const std::string& pattern = list.rules[rule].pattern;
    const std::string text =
        ReplaceAll(ReplaceAll(pattern.substr(0, pattern.find("[with")), "\\", ""), "[12]", "2");
    const std::vector<size_t> own = DistinctPairs(OwnName(text));
    for (const size_t pair : own) wanted_by_pair[pair].push_back(wanted.size());
    wanted.push_back({.rule = rule, .own_pairs = own.size(), .whole_pairs = DistinctPairs(Demangle(text))});
  }
  if (wanted.empty()) return;

  ByOwnName by_own_name;
  for (const std::string_view symbol : symbols) {
    const std::string_view original = WithoutCloneSuffix(symbol);
    by_own_name[OwnName(original)].push_back(original);
  }
  FindCandidates(by_own_name, wanted_by_pair, wanted);
  std::unordered_map<const char*, Pairs> pairs_of_names;  // By the symbol's address.
  for (const Wanted& rule : wanted) {
    Nearest& best = by_rule_[rule.rule];
    if (rule.own_likeness < best.own_likeness) continue;
    for (const std::string_view symbol : rule.candidates) {
      const auto [entry, is_new] = pairs_of_names.try_emplace(symbol.data());
      Pairs& pairs = entry->second;
      if (is_new) pairs = PairsOf(Demangle(symbol));
      const size_t common = std::ranges::count_if(rule.whole_pairs, [&](size_t pair) { return pairs[pair]; });
      const double whole = Likeness(common, pairs.count(), rule.whole_pairs.size());
      if (std::tie(rule.own_likeness, whole) > std::tie(best.own_likeness, best.whole_likeness))
        best = {.own_likeness = rule.own_likeness, .whole_likeness = whole, .name = Demangle(symbol)};
    }
  }
}

std::string_view NearestFunctions::NameFor(uint32_t rule) const {
  const auto found = by_rule_.find(rule);
  return found == by_rule_.end() ? std::string_view() : found->second.name;
}

}  // namespace flip::filter
