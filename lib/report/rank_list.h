#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "analysis/run/job.h"

namespace flip::report {

// Ranks for people to read.
class RankList {
 public:
  RankList() = default;
  explicit RankList(std::vector<analysis::RankRange> ranges);
  explicit RankList(const std::set<uint32_t>& ranks);

  void Add(uint32_t rank);  // In rising order; a repeat is ignored.

  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] std::string Text() const;  // "rank 3" or "ranks 0-2, 5". A long list is cut short.

 private:
  std::vector<analysis::RankRange> ranges_;
};

}  // namespace flip::report
