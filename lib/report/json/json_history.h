// The JSON report's account of when FLIP recorded, and of what its controller did.
#pragma once

#include <string>

#include "analysis/run/profile.h"

namespace flip::report {

// Summed over processes; "null" if there are none.
std::string UnrecordedJson(const analysis::Profile& profile);

std::string HistoryJson(const analysis::History& history);

}  // namespace flip::report
