#pragma once

#include "analysis/run/metrics.h"
#include "report/html/columns.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// The resource usage, and the counts of the run and of each function and region that was timed.
void WriteCounters(const analysis::Profile& profile, const FunctionRows& rows,
                   const analysis::MetricTotals& counters, JsonWriter& json);

}  // namespace flip::report::html
