// The likely reason why a rule matches nothing, put as a remedy.
#pragma once

#include <string>
#include <string_view>

#include "base/filter/rules.h"

namespace flip::filter {

// Whether the rule is for a region that another profiler makes up or wraps, such as `!$omp parallel` or
// `MPI_Send`.
bool NamesNoFunction(const Rule& rule);

std::string AdviceOnFunctionRule(const Rule& rule, Dialect dialect, std::string_view nearest);
std::string AdviceOnFileRule(const Rule& rule, Dialect dialect);

}  // namespace flip::filter
