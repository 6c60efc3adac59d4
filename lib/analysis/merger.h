#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <utility>

#include "analysis/profile.h"
#include "analysis/totals.h"
#include "format/reader.h"

namespace flip::analysis {

// Adds up process files one at a time, so that memory follows the merged tree and not the number of ranks.
class Merger {
 public:
  // Throws Error if the run's time no longer fits 64 bits of nanoseconds.
  void Add(const format::ProcessFile& file);

  // Functions have symbols but no names; see NameFunctions().
  Profile Finish() && { return Summarize(std::move(totals_)); }

 private:
  class ProcessMerger;

  uint32_t InternModule(const format::Module& module);
  FunctionId InternFunction(uint32_t module, uint32_t address);
  NodeIndex InternNode(NodeIndex parent, FunctionId function);

  Totals totals_;
  absl::flat_hash_map<std::pair<std::string, std::string>, uint32_t> module_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, FunctionId> function_ids_;
  absl::flat_hash_map<std::pair<NodeIndex, FunctionId>, NodeIndex> node_indices_;
};

}  // namespace flip::analysis
