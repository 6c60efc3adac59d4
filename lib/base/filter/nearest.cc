#include "base/filter/nearest.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <tuple>
#include <vector>

#include "base/demangle.h"
#include "base/filter/advice.h"
#include "base/filter/signature.h"
#include "base/fortran_names.h"
#include "base/spellings.h"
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
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

double Likeness(size_t shared, size_t left, size_t right) {
  return 2.0 * static_cast<double>(shared) / static_cast<double>(std::max<size_t>(left + right, 1));
}

// The last identifier before the parameters, without Fortran's underscore.
std::string OwnName(std::string_view name) {
  std::string bare = BareName(ModuleProcedure(name).value_or(std::string(name)));
  while (!bare.empty() && (!IsIdentifierLetter(bare.back()) || bare.back() == '_')) bare.pop_back();
  return {std::ranges::find_if_not(bare.rbegin(), bare.rend(), IsIdentifierLetter).base(), bare.end()};
}

struct Wanted {
  uint32_t rule;
  size_t own_pairs;
  std::vector<size_t> whole_pairs;
};

}  // namespace

void NearestFunctions::Consider(const RuleList& list, const std::vector<bool>& matched,
                                std::span<const std::string_view> symbols) {
  std::vector<Wanted> wanted;
  std::vector<std::vector<uint32_t>> wanted_by_pair(kPairs);
  for (uint32_t rule = 0; rule < matched.size() && wanted.size() < kMaxRules; ++rule) {
    if (matched[rule] || NamesNoFunction(list.rules[rule])) continue;
    const std::string& pattern = list.rules[rule].pattern;
    const std::string name = Demangle(ReplaceAll(pattern.substr(0, pattern.find("[with")), "\\", ""));
    const std::vector<size_t> own = DistinctPairs(OwnName(name));
    for (const size_t pair : own) wanted_by_pair[pair].push_back(wanted.size());
    wanted.push_back({rule, own.size(), DistinctPairs(name)});
  }
  if (wanted.empty()) return;

  std::map<std::string, std::vector<std::string_view>> by_own_name;
  for (const std::string_view symbol : symbols)
    by_own_name[OwnName(Demangle(WithoutCloneSuffix(symbol)))].push_back(WithoutCloneSuffix(symbol));
  std::vector<size_t> shared(wanted.size());
  for (const auto& [own_name, namesakes] : by_own_name) {
    const std::vector<size_t> own = DistinctPairs(own_name);
    std::ranges::fill(shared, 0);
    for (const size_t pair : own) {
      for (const uint32_t index : wanted_by_pair[pair]) ++shared[index];
    }
    std::vector<std::pair<const Wanted*, double>> near;
    for (size_t index = 0; index < wanted.size(); ++index) {
      const double likeness = Likeness(shared[index], own.size(), wanted[index].own_pairs);
      if (likeness >= kLeastLikeness && likeness >= by_rule_[wanted[index].rule].own_likeness)
        near.emplace_back(&wanted[index], likeness);
    }
    for (size_t index = 0; !near.empty() && index < namesakes.size(); ++index) {
      const std::string name = Demangle(namesakes[index]);
      const Pairs pairs = PairsOf(name);
      const size_t count = pairs.count();
      for (const auto& [rule, likeness] : near) {
        const size_t common =
            std::ranges::count_if(rule->whole_pairs, [&](size_t pair) { return pairs[pair]; });
        const double whole = Likeness(common, count, rule->whole_pairs.size());
        Nearest& best = by_rule_[rule->rule];
        if (std::tie(likeness, whole) > std::tie(best.own_likeness, best.whole_likeness))
          best = {likeness, whole, name};
      }
    }
  }
}

std::string_view NearestFunctions::NameFor(uint32_t rule) const {
  const auto found = by_rule_.find(rule);
  return found == by_rule_.end() ? std::string_view() : found->second.name;
}

}  // namespace flip::filter
