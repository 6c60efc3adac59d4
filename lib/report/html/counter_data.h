#pragma once

#include "analysis/counters/counters.h"
#include "report/html/json_value.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// The resource usage, and the counts of the run and of each function and region that was timed.
Json CounterData(const analysis::Profile& profile, const FunctionRows& rows,
                 const analysis::Counters& counters);

}  // namespace flip::report::html
