#pragma once

#include <iosfwd>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "report/view.h"

namespace flip::report {

// docs/report.md lists the fields.
void WriteJson(const analysis::Profile& profile, const View& view, analysis::Sources& sources,
               std::ostream& out);

// The tree as one list in preorder, for parsers that cannot nest as deep as it may. A node's `parent` is an
// index into that list, and its `function` one into the `functions` of the default view.
void WriteNodesJson(const analysis::Profile& profile, analysis::Sources& sources, std::ostream& out);

}  // namespace flip::report
