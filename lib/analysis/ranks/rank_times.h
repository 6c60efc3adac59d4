// The times of chosen functions on every rank. The merged profile keeps only their least, greatest and sum.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

// Summed over a rank's threads and child processes, in the order of Job::ranks.
struct RankTimes {
  FunctionId function = kRootFunction;
  std::vector<uint64_t> self_ns;
  std::vector<uint64_t> total_ns;
};

// One entry for each of the distinct `functions`. `profile` is what LoadProfile() made of `path`. Throws
// Error.
std::vector<RankTimes> LoadRankTimes(const std::string& path, const Profile& profile,
                                     const std::vector<FunctionId>& functions);

}  // namespace flip::analysis
