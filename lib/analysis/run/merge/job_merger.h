#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/job.h"
#include "analysis/run/merge/function_sums.h"
#include "analysis/run/merge/totals.h"
#include "format/reader.h"

namespace flip::analysis {

// Compares ranks as they go by, and keeps the functions of only the latest.
class JobMerger {
 public:
  // Ranks come in rising order. `functions` are the run's so far.
  void AddProcess(const format::ProcessFile& file, uint32_t rank,
                  const std::vector<FunctionTotals>& functions);

  // For the threads of the latest process.
  FunctionSums& sums() { return sums_; }

  // Functions are still numbered in order of arrival, and ranks do not know their processes yet.
  Job Finish(const std::vector<FunctionTotals>& functions) &&;

 private:
  void CloseRank(const std::vector<FunctionTotals>& functions);

  Job job_;
  uint64_t mpi_size_ = 0;
  uint64_t launcher_size_ = 0;
  FunctionSums sums_;
  std::map<uint32_t, Peer> peers_;
  // How many ranks ran each function.
  std::vector<uint32_t> runners_;
  std::map<std::string, uint32_t> mpi_runners_;
};

}  // namespace flip::analysis
