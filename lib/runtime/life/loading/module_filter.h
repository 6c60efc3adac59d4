#pragma once

#include <vector>

#include "base/filter/filter.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

inline constexpr size_t kMaxFilterWarnings = 10;

// One flag for each of the module's functions with sleds. Throws Error.
std::vector<bool> ExcludedFunctions(Filter& filter, const Module& module);

}  // namespace flip::runtime
