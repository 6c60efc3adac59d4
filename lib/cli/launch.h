// Starting a program under FLIP.
#pragma once

#include "base/settings.h"
#include "cli/process.h"

namespace flip::cli {

// Replaces this process with `command`, whose environment already holds the settings. Throws Error if the run
// could give no profile.
[[noreturn]] void Launch(const Words& command, const Settings& settings, bool allow_no_sleds);

}  // namespace flip::cli
