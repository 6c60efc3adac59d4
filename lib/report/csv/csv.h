#pragma once

#include <iosfwd>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "report/view.h"

namespace flip::report {

// docs/report.md lists the fields.
void WriteCsv(const analysis::Profile& profile, const View& view, analysis::Sources& sources,
              std::ostream& out);

}  // namespace flip::report
