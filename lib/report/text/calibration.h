// What `flip calibrate` says about a tool.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/select/tool_costs.h"

namespace flip::report {

// `is_stored` says that `path` is where flip select looks by itself.
void WriteCalibration(const analysis::ToolCosts& costs, const std::string& path, bool is_stored,
                      std::ostream& out);

// The file that ReadToolCosts() reads.
void WriteCalibrationJson(const analysis::ToolCosts& costs, std::ostream& out);

}  // namespace flip::report
