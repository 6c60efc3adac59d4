#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace flip::cli {

void AddCtlCommand(CLI::App& app) { app.add_subcommand("ctl", "Steer a running program"); }

}  // namespace flip::cli
