#pragma once

#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

// The fewest functions without whose sleds the others cost about one percent, the most called first.
std::vector<FunctionId> FunctionsWithCostlySleds(const Profile& profile);

}  // namespace flip::analysis
