#pragma once

#include <cstdint>
#include <string>

#include "runtime/output/run_directory.h"

namespace flip::runtime {

// Finds out whether all ranks of a job are tracing, through the profile's directory: a message to one that is
// not would never be answered.
//
// Each rank leaves a file in a folder. The first to count them creates a symbolic link that holds the
// verdict. That is atomic even on a network file system, so all ranks get the same answer, whatever each has
// seen.
class RollCall {
 public:
  // Joins it. Best before MPI_Init, which few ranks leave before all have entered.
  explicit RollCall(const RunDirectory& directory);
  RollCall(const RollCall&) = delete;
  RollCall& operator=(const RollCall&) = delete;

  // Waits for about a second if some are missing.
  [[nodiscard]] bool AreAllPresent(uint32_t rank, uint32_t ranks) const;
  // Once every rank has had its answer.
  void Dismiss() const;

 private:
  [[nodiscard]] bool Decide(long folder, uint32_t rank, uint32_t ranks) const;
  [[nodiscard]] long OpenFolder() const;

  const RunDirectory& directory_;
  std::string folder_;
  std::string own_file_;  // Empty unless it has joined.
};

}  // namespace flip::runtime
