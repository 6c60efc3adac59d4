// The data of the report that is about ranks and MPI.
#pragma once

#include <vector>

#include "analysis/ranks/rank_times.h"
#include "analysis/run/profile.h"
#include "report/html/json_value.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// The heaviest and the least balanced functions; fewer in a larger job, and none without two ranks.
std::vector<analysis::FunctionId> HeatMapFunctions(const analysis::Profile& profile);

// Null without ranks.
Json JobData(const analysis::Profile& profile, const FunctionRows& rows,
             const std::vector<analysis::RankTimes>& rank_times);

// Null if no MPI call was seen.
Json MpiData(const analysis::Profile& profile);

}  // namespace flip::report::html
