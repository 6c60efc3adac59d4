// The first step to a model: which functions go together, and whether the profiler sees them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/select/model/model.h"

namespace flip::analysis::selection {

using UnitIds = std::vector<std::optional<UnitId>>;  // By function.

struct Units {
  std::vector<Unit> units;  // Without figures.
  std::vector<UnitIds> in_runs;
  std::vector<UnitIds> in_surveys;  // Each is empty without a survey.
};

Units FormUnits(const Profiler& profiler, std::span<const Workload> workloads,
                std::span<const GraphFunction* const> extra);

// Whether and why the profiler leaves a function alone. `facts` may be null.
Standing StandingOf(const Profiler& profiler, const std::string& symbol, const GraphFunction* facts);

// `ids` by function of the graph, for those that ran. The recording must have a graph.
UnitIds UnitsThatRan(const Recording& recording, const UnitIds& ids);

}  // namespace flip::analysis::selection
