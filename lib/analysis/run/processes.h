// The detail of each rank and thread, which a profile does not keep, read on demand.
#pragma once

#include <functional>
#include <string>

#include "analysis/run/merge/thread_tree.h"
#include "analysis/run/profile.h"

namespace flip::analysis {

// Reads the profile at `path` again, in order of rank. `profile` is what LoadProfile() made of it. Throws
// Error.
void ForEachProcess(const std::string& path, const Profile& profile,
                    const std::function<void(const MappedProcess&)>& visit);

}  // namespace flip::analysis
