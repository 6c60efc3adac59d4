// Which rank each process of a run belongs to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "analysis/run/job.h"
#include "format/reader.h"

namespace flip::analysis {

struct Member {
  size_t file = 0;
  std::optional<uint32_t> rank;
};

// In order of rank, after the processes that have none. A process has the rank that MPI gave it or an
// ancestor, or else the one in its environment. A process that has started other ranks is a launcher, and has
// none. It is enough that the files come from ParseProcessIdentity().
std::vector<Member> GroupByRank(std::span<const format::ProcessFile> files);

// Among those of a job of `size` ranks.
std::vector<RankRange> RanksNotIn(const std::set<uint32_t>& present, uint64_t size);

}  // namespace flip::analysis
