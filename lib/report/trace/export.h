// A trace in the formats of other viewers. Memory does not grow with the number of events.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"

namespace flip::report {

// A thread's part in an OpenMP team, which is no call of the function that opened the region.
inline constexpr const char* kTeamName = "(OpenMP parallel region)";

// `profile` is what LoadProfile() and NameFunctions() made of `path`. Both return what the trace lacks, as
// sentences, and throw Error.

std::vector<std::string> WritePerfetto(const std::string& path, const analysis::Profile& profile,
                                       std::ostream& out);

// `directory` must be new or empty, and gets the anchor file traces.otf2.
std::vector<std::string> WriteOtf2(const std::string& path, const analysis::Profile& profile,
                                   analysis::Sources& sources, const std::string& directory);

}  // namespace flip::report
