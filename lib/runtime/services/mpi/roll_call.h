#pragma once

#include <cstdint>
#include <string>

#include "runtime/output/run_directory.h"

namespace flip::runtime {

// Finds out whether all ranks of a job are tracing, through the profile's directory: a message to one that is
// not would never be answered.
//
// Rank 0 makes a new folder, each of the others leaves a file in it, and rank 0 counts those. The verdict is
// a symbolic link. Creating one is atomic even on a network file system, so all ranks get the same answer,
// whatever each has seen.
//
// An earlier job with the same id may have left its folder. So rank 0 counts only in one that it has made,
// and the others believe only a verdict that came after their file.
class RollCall {
 public:
  // Best before MPI_Init, which few ranks leave before all have entered.
  explicit RollCall(const RunDirectory& directory);
  RollCall(const RollCall&) = delete;
  RollCall& operator=(const RollCall&) = delete;

  // Waits for about a second if some are missing.
  [[nodiscard]] bool AreAllPresent(uint32_t ranks) const;
  // Once every rank has had its answer.
  void Dismiss() const;

 private:
  const RunDirectory& directory_;
  std::string folder_;  // Empty if this rank can take no part.
  uint32_t rank_ = 0;
};

}  // namespace flip::runtime
