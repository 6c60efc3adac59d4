#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "analysis/profile.h"
#include "analysis/select/selection.h"

namespace flip::report {

// Sorted patterns for the selected functions, under each name that Score-P's instrumenters may know them by.
std::vector<std::string> ScorepPatterns(const analysis::Profile& profile,
                                        const analysis::Selection& selection);

// An allow-list. `comment` is one line.
void WriteScorepFilter(const std::vector<std::string>& patterns, const std::string& comment,
                       std::ostream& out);

}  // namespace flip::report
