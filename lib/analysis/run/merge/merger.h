#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/run/aggregates/aggregate.h"
#include "analysis/run/merge/function_index.h"
#include "analysis/run/merge/function_sums.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

// Adds up process files one at a time, so that memory follows the merged tree and not the number of ranks. It
// merges functions and nodes itself, and feeds the aggregates, which make the rest of a profile.
class Merger {
 public:
  Merger();
  Merger(const Merger&) = delete;
  Merger& operator=(const Merger&) = delete;

  // Ranks come in rising order: see GroupByRank(). Throws Error if the run's time no longer fits 64 bits of
  // nanoseconds.
  void Add(const format::ProcessFile& file, std::optional<uint32_t> rank = std::nullopt);

  // Functions have symbols but no names; see NameFunctions().
  Profile Finish() &&;

 private:
  class ProcessMerger;

  struct LocalCalls {
    size_t process = 0;  // Whose they are, so that no pass over all functions has to clear them.
    uint64_t counted = 0;
    uint64_t timed = 0;
  };

  NodeIndex InternNode(NodeIndex parent, FunctionId function);
  void EndRank();

  Totals totals_;
  FunctionIndex index_;
  std::vector<std::unique_ptr<Aggregate>> aggregates_;
  absl::flat_hash_map<std::pair<NodeIndex, FunctionId>, NodeIndex> node_indices_;
  std::vector<LocalCalls> calls_;  // By function.
  std::optional<uint32_t> rank_;   // Of the latest process.
  FunctionSums rank_sums_;
};

}  // namespace flip::analysis
