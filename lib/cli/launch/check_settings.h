#pragma once

#include "base/programs/program.h"
#include "base/settings.h"

namespace flip::cli {

// Throws Error for a tool, an engine or a profile's path at which a run would stop. It loads and creates
// nothing, so a run may still find more.
void CheckSettings(const Settings& settings, const ProgramFile& program);

}  // namespace flip::cli
