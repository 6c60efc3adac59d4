// Figures as text, with the marks that say how they were found.
#pragma once

#include <cstdint>
#include <string>

#include "analysis/run/profile.h"

namespace flip::report {

char MarkOf(analysis::Basis basis);  // A space for a measured figure.
std::string MarkedTime(uint64_t ns, analysis::Basis basis);
std::string MarkedCalls(analysis::Calls calls);

}  // namespace flip::report
