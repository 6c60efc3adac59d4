// What `flip calibrate` says about a profiler.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/select/model/profiler_costs.h"

namespace flip::report {

// `is_stored` says that `path` is where flip select looks by itself.
void WriteCalibration(const analysis::ProfilerCosts& costs, const std::string& path, bool is_stored,
                      std::ostream& out);

// The file that ReadToolCosts() reads.
void WriteCalibrationJson(const analysis::ProfilerCosts& costs, std::ostream& out);

}  // namespace flip::report
