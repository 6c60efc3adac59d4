#include "report/rank_list.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <span>
#include <utility>

#include "report/text/terminal.h"

namespace flip::report {
namespace {

constexpr size_t kShownRanges = 16;

uint64_t RanksIn(std::span<const analysis::RankRange> ranges) {
  uint64_t ranks = 0;
  for (const analysis::RankRange& range : ranges) ranks += uint64_t{range.last} - range.first + 1;
  return ranks;
}

}  // namespace

RankList::RankList(std::vector<analysis::RankRange> ranges) : ranges_(std::move(ranges)) {}

RankList::RankList(const std::set<uint32_t>& ranks) {
  for (const uint32_t rank : ranks) Add(rank);
}

void RankList::Add(uint32_t rank) {
  if (ranges_.empty() || rank - ranges_.back().last > 1) ranges_.push_back({rank, rank});
  ranges_.back().last = rank;
}

uint64_t RankList::size() const { return RanksIn(ranges_); }

std::string RankList::Text() const {
  std::string text = size() == 1 ? "rank" : "ranks";
  const size_t shown = std::min(ranges_.size(), kShownRanges);
  for (size_t i = 0; i < shown; ++i) {
    absl::StrAppend(&text, i == 0 ? " " : ", ", ranges_[i].first);
    if (ranges_[i].last != ranges_[i].first) absl::StrAppend(&text, "-", ranges_[i].last);
  }
  if (const uint64_t hidden = RanksIn(std::span(ranges_).subspan(shown)); hidden > 0) {
    absl::StrAppend(&text, " and ", FormatCount(hidden), " more");
  }
  return text;
}

}  // namespace flip::report
