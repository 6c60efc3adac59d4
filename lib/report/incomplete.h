#pragma once

#include <span>
#include <string>

#include "analysis/run/profile.h"

namespace flip::report {

// One sentence on how the run ended, and on which ranks and files are missing. Empty if the profile is
// complete.
std::string DescribeIncomplete(const analysis::Profile& profile);

// How many files are damaged, and what is wrong with the first few.
std::string DescribeFileFaults(std::span<const std::string> faults);

// A sentence or two on the time that the figures leave out. Empty if all of the run was recorded.
std::string DescribeUnrecorded(const analysis::Profile& profile);

// Why the ranks are not compared. Empty if they are.
std::string DescribeMismatch(const analysis::Profile& profile);

}  // namespace flip::report
