#include "base/filter/pattern_index.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/lists.h"
#include "base/text.h"

namespace flip::filter {
namespace {

constexpr int kHashBits = 18;

size_t HashOf(uint32_t anchor) { return (anchor * 0x9e3779b1U) >> (32 - kHashBits); }

template <typename Visit>
void ForEachAnchor(std::string_view text, Visit visit) {
  for (uint32_t anchor = 0; text.size() >= sizeof anchor; text.remove_prefix(1)) {
    std::memcpy(&anchor, text.data(), sizeof anchor);
    visit(anchor);
  }
}

// Stretches that every matching text contains, unescaped. There is only one if the pattern has no wildcard.
std::vector<std::string> LiteralRuns(std::string_view pattern) {
  std::vector<std::string> runs(1);
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    if (letter == '\\' && at + 1 < pattern.size()) {
      runs.back() += pattern[++at];
    } else if (letter == '*' || letter == '?' || letter == '\\') {
      runs.emplace_back();
    } else if (letter == '[') {
      runs.emplace_back();
      // Only fnmatch knows where a class ends, but none goes past the last bracket.
      const size_t last = pattern.rfind(']');
      if (last == std::string_view::npos || last < at) break;
      at = last;
    } else {
      runs.back() += letter;
    }
  }
  return runs;
}

std::vector<uint32_t> AnchorsOf(const Pattern& pattern) {
  std::vector<uint32_t> anchors;
  for (const std::string& run : LiteralRuns(pattern.text)) {
    ForEachAnchor(run, [&](uint32_t anchor) { anchors.push_back(anchor); });
  }
  return anchors;
}

}  // namespace

void PatternIndex::Add(std::string pattern, uint32_t rule) {
  std::vector<std::string> runs = LiteralRuns(pattern);
  if (runs.size() == 1) {
    literals_[std::move(runs.front())].push_back(rule);
  } else {
    wildcards_.push_back({std::move(pattern), rule});
  }
}

void PatternIndex::ChooseAnchors() {
  if (wildcards_.empty()) return;
  std::vector<uint32_t> uses(size_t{1} << kHashBits);
  for (const Pattern& pattern : wildcards_) {
    for (const uint32_t anchor : AnchorsOf(pattern)) ++uses[HashOf(anchor)];
  }
  anchor_hashes_.resize(uses.size());
  for (uint32_t index = 0; index < wildcards_.size(); ++index) {
    const std::vector<uint32_t> anchors = AnchorsOf(wildcards_[index]);
    if (anchors.empty()) {
      without_anchor_.push_back(index);
      continue;
    }
    const uint32_t rarest =
        std::ranges::min(anchors, {}, [&](uint32_t anchor) { return uses[HashOf(anchor)]; });
    by_anchor_[rarest].push_back(index);
    anchor_hashes_[HashOf(rarest)] = true;
  }
}

void PatternIndex::Match(const std::string& text, std::vector<uint32_t>& rules) const {
  if (const auto literal = literals_.find(text); literal != literals_.end()) {
    rules.insert(rules.end(), literal->second.begin(), literal->second.end());
  }
  const auto try_patterns = [&](const std::vector<uint32_t>& indexes) {
    for (const uint32_t index : indexes) {
      if (MatchesGlob(wildcards_[index].text, text)) rules.push_back(wildcards_[index].rule);
    }
  };
  try_patterns(without_anchor_);
  if (by_anchor_.empty()) return;
  std::vector<uint32_t> anchors;
  ForEachAnchor(text, [&](uint32_t anchor) {
    if (anchor_hashes_[HashOf(anchor)]) anchors.push_back(anchor);
  });
  SortAndDropRepeats(anchors);
  for (const uint32_t anchor : anchors) {
    if (const auto found = by_anchor_.find(anchor); found != by_anchor_.end()) try_patterns(found->second);
  }
}

}  // namespace flip::filter
