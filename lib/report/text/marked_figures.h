// Figures as text, with the marks that say how they were found.
#pragma once

#include <cstdint>
#include <string>

#include "analysis/run/profile.h"

namespace flip::report {

char MarkOf(analysis::Basis basis);  // A space for a measured figure.
std::string MarkedTime(uint64_t ns, analysis::Basis basis);
std::string MarkedCalls(analysis::Calls calls);

// These give nothing for 0.
std::string ErrorOfTime(uint64_t error_ns);  // "±14ms"
std::string PartOfTime(uint64_t ns);

// Whether so much time off the core deserves a row or a column.
bool IsWorthShowing(uint64_t off_core_ns, const analysis::Profile& profile);

}  // namespace flip::report
