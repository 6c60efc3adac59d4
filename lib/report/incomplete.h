#pragma once

#include <string>

#include "analysis/profile.h"

namespace flip::report {

// One sentence on how the run ended, and on which ranks are missing. Empty if the profile is complete.
std::string DescribeIncomplete(const analysis::Profile& profile);

}  // namespace flip::report
