// A profile process by process, for analyses of records that the merged profile does not keep.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/merge/local_functions.h"
#include "analysis/run/merge/thread_tree.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

struct MappedProcess {
  const format::ProcessFile& file;  // With only the threads in the profile's scope, in order of starting.
  std::optional<uint32_t> rank;
  LocalFunctions& functions;      // With the profile's ids.
  std::vector<ThreadTree> trees;  // One for each of those threads, as the merger saw it.
};

// Reads the profile at `path` again, in order of rank. `profile` is what LoadProfile() made of it. Throws
// Error.
void ForEachProcess(const std::string& path, const Profile& profile,
                    const std::function<void(const MappedProcess&)>& visit);

}  // namespace flip::analysis
