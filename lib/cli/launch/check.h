// What a run of a program would profile.
#pragma once

#include <ostream>
#include <string>

#include "base/programs/program.h"
#include "base/settings.h"

namespace flip::cli {

// Describes the program's modules, the settings, the metrics that start and the filter's effect. Afterwards
// it throws Error if a run would profile nothing.
void CheckProgram(const std::string& name, const Settings& settings, bool list_functions, std::ostream& out);

// Throws Error for a tool, an engine or a profile's path at which a run would stop. It loads and creates
// nothing, so a run may still find more.
void CheckSettings(const Settings& settings, const ProgramFile& program);

}  // namespace flip::cli
