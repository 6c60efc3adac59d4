// How the time of all threads splits into running, blocked and ready, in words.
#pragma once

#include <string>

#include "analysis/run/profile.h"

namespace flip::report {

// Empty if that is not known.
std::string DescribeStates(const analysis::Profile& profile);

}  // namespace flip::report
