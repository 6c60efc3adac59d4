// The visits that a tool would see, in a whole run and on each of its threads.
#pragma once

#include <span>
#include <vector>

#include "analysis/select/model.h"
#include "analysis/select/units.h"

namespace flip::analysis::selection {

// As in Run::loads. Throws Error.
std::vector<Load> CountLoads(const Tool& tool, const Workload& workload, std::span<const Unit> units,
                             const UnitIds& in_run, const UnitIds& in_survey);

}  // namespace flip::analysis::selection
