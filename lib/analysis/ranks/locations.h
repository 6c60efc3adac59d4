// The figures of each thread or rank, read on demand: keeping them would take memory for each.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

// One thread of one process, with the threads that continued its record. An idle helper is none.
struct Location {
  uint32_t rank = 0;                    // 0 without MPI.
  uint32_t thread = 0;                  // 0 for the first thread of its process.
  uint64_t program_ns = 0;              // CPU time, without FLIP's share.
  std::vector<LocalFigures> functions;  // Those that ran here, in order of id.
};

// Reads the profile at `path` again, one process at a time. `profile` is what LoadProfile() made of it, and
// numbers the functions. Throws Error.
void ForEachLocation(const std::string& path, const Profile& profile,
                     const std::function<void(const Location&)>& visit);

// A profile keeps only the least, the greatest and the sum of these. They are summed over a rank's threads
// and child processes, in the order of Job::ranks.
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
