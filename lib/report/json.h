#pragma once

#include <iosfwd>

#include "analysis/profile.h"
#include "analysis/sources.h"
#include "report/view.h"

namespace flip::report {

// docs/report.md lists the fields.
void WriteJson(const analysis::Profile& profile, const View& view, analysis::Sources& sources,
               std::ostream& out);

}  // namespace flip::report
