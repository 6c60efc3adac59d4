#pragma once

#include "analysis/findings/findings.h"
#include "report/html/profile_data.h"

namespace flip::report::html {

// `waits` may be null.
void WriteFindings(const analysis::Profile& profile, const analysis::Waits* waits, const FunctionRows& rows,
                   JsonWriter& json);

}  // namespace flip::report::html
