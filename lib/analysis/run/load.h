#pragma once

#include <functional>
#include <string>

#include "analysis/run/profile.h"
#include "analysis/run/progress.h"
#include "analysis/run/sources.h"

namespace flip::analysis {

// Reads and merges a profile directory or one process file. Throws Error.
Profile LoadProfile(const std::string& path, const Scope& scope = {}, const Progress& progress = {});

// The same, but takes the time that was not paused for the whole run. Counts are then exact, as after
// flip_stop().
Profile LoadRecordedPart(const std::string& path, const Progress& progress);

struct MappedProcess;

// Reads the files again, in order of rank, for the detail of ranks and threads that a profile does not keep.
// `profile` is what LoadProfile() made of `path`. Throws Error.
void ForEachProcess(const std::string& path, const Profile& profile,
                    const std::function<void(const MappedProcess&)>& visit);

// Names each function by its symbol, else by a debug file's symbol at that very address, else by its address.
// A region keeps the name that the user gave it.
void NameFunctions(Profile& profile, Sources& sources);

}  // namespace flip::analysis
