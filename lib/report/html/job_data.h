// The data of the report that is about ranks and MPI.
#pragma once

#include <vector>

#include "analysis/ranks/locations.h"
#include "analysis/run/profile.h"
#include "report/html/columns.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// The heaviest and the least balanced functions; fewer in a larger job, and none without two ranks.
std::vector<analysis::FunctionId> HeatMapFunctions(const analysis::Profile& profile);

// These need a job with ranks, and the second one at least one call.
void WriteJob(const analysis::Profile& profile, const FunctionRows& rows,
              const std::vector<analysis::RankTimes>& rank_times, JsonWriter& json);
void WriteMpi(const analysis::Profile& profile, const std::vector<analysis::MpiCall>& calls,
              JsonWriter& json);

}  // namespace flip::report::html
