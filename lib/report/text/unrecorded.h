#pragma once

#include <string>

#include "analysis/run/profile.h"

namespace flip::report {

// A sentence or two on the time that the figures leave out. Empty if all of the run was recorded.
std::string DescribeUnrecorded(const analysis::Profile& profile);

}  // namespace flip::report
