#pragma once

#include <string>

#include "analysis/run/profile.h"
#include "report/html/columns.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// Null unless the profile is that of a whole job of MPI, with a trace. A trace that cannot be read gives the
// reason, so that the rest of the page is not lost.
void WriteWaits(const std::string& path, const analysis::Profile& profile, const FunctionRows& rows,
                JsonWriter& json);

}  // namespace flip::report::html
