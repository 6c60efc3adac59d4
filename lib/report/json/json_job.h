// The parts of the JSON report that are about ranks. Each writes members, with a comma before each one.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/run/profile.h"
#include "report/view.h"

namespace flip::report {

void WriteRanksJson(const analysis::Profile& profile, std::ostream& out);
void WriteMpiJson(const analysis::Profile& profile, const View& view, std::ostream& out);

// The value of a function's `over_ranks`.
std::string SpreadsJson(const analysis::Profile& profile, analysis::FunctionId id);

}  // namespace flip::report
