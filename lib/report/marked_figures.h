// Figures as text, with the marks that say how they were found.
#pragma once

#include <cstdint>
#include <string>

#include "analysis/profile.h"

namespace flip::report {

std::string MarkedTime(uint64_t ns, analysis::Basis basis);  // Ends in its mark or a space.
std::string MarkedCalls(analysis::Calls calls);

}  // namespace flip::report
