// What a run of a program would profile.
#pragma once

#include <ostream>
#include <string>

#include "base/settings.h"

namespace flip::cli {

// Describes the program's modules, the settings, the metrics that start and the filter's effect. Afterwards
// it throws Error if a run would profile nothing.
void CheckProgram(const std::string& name, const Settings& settings, bool list_functions, std::ostream& out);

}  // namespace flip::cli
