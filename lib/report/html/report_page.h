// `flip report --format html`.
#pragma once

#include <iosfwd>
#include <string>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"

namespace flip::report {

// `profile` is what LoadProfile() made of `path`, with names. The files are read again, for what merging does
// not keep. Throws Error.
void WriteReportPage(const std::string& path, const analysis::Profile& profile, analysis::Sources& sources,
                     std::ostream& out);

}  // namespace flip::report
