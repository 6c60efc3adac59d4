// What a reader of a trace, or of its waits, has to be told.
#pragma once

#include <string>
#include <vector>

#include "analysis/trace/coverage.h"
#include "analysis/trace/waits.h"

namespace flip::report {

// One sentence for each way in which the trace falls short; none for a whole one.
std::vector<std::string> TraceNotes(const analysis::TraceCoverage& coverage);

// The same, and what could not be analysed.
std::vector<std::string> WaitNotes(const analysis::Waits& waits);

}  // namespace flip::report
