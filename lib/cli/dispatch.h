#pragma once

#include "cli/commands/commands.h"

namespace flip::cli {

inline constexpr int kErrorStatus = 2;

// Parses the command line, runs one of the commands that `add_commands` adds, and prints any error. Returns
// the exit status.
int Dispatch(int argc, char** argv, void (*add_commands)(CLI::App&));

}  // namespace flip::cli
