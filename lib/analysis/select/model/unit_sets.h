// The units that a user's pattern, a set of a graph's functions or a filter file stands for.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/select/model/model.h"
#include "analysis/select/prediction.h"

namespace flip::analysis::selection {

// Those with `pattern` as a symbol or a full name. Failing that, it is a shell pattern for those or for the
// name without parameters, whose leading scopes may be left out. Failing that, letter case is ignored.
std::vector<UnitId> UnitsMatching(const Model& model, const std::string& pattern);

// Those that share a name with one of the functions.
std::vector<UnitId> UnitsOfFunctions(const Model& model, std::span<const GraphFunction* const> functions);

// What the profiler would record with the Score-P or TAU filter at `path`. Throws Error.
Choice ApplyFilter(const Model& model, const std::string& path, std::vector<std::string>& warnings);

}  // namespace flip::analysis::selection
