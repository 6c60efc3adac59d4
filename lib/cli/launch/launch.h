// Starting a program under FLIP.
#pragma once

#include "base/programs/process.h"
#include "base/settings.h"

namespace flip::cli {

struct LaunchOptions {
  bool allow_no_sleds = false;
  std::string run;  // The value of FLIP_RUN; empty to let FLIP choose.
};

// Replaces this process with `command`, whose environment already holds the settings. Throws Error if the run
// could give no profile.
[[noreturn]] void Launch(const Words& command, const Settings& settings, const LaunchOptions& options);

}  // namespace flip::cli
