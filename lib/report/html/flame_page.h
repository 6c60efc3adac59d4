// A page that holds one zoomable, searchable flame graph. It is one file, loads nothing, and fits an iframe.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/run/profile.h"
#include "report/json/writer.h"

namespace flip::report {

// `caption` may be empty. `tree` has the columns that flame_graph.js reads; see html::WriteTree().
void WriteFlamePage(const std::string& title, const std::string& caption, const JsonValue& tree,
                    std::ostream& out);

// The call tree of a profile whose functions have names; see analysis::NameFunctions().
void WriteFlamePage(const analysis::Profile& profile, std::ostream& out);

}  // namespace flip::report
