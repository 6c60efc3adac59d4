// The visits that a profiler would see, in a whole run and on each of its threads.
#pragma once

#include <span>
#include <vector>

#include "analysis/select/model/model.h"
#include "analysis/select/model/units.h"

namespace flip::analysis::selection {

// As in Run::loads. Throws Error.
std::vector<Load> CountLoads(const Profiler& profiler, const Workload& workload, std::span<const Unit> units,
                             const UnitIds& in_run, const UnitIds& in_survey);

}  // namespace flip::analysis::selection
