#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace flip::cli {

void AddTopCommand(CLI::App& app) { app.add_subcommand("top", "Watch a running program"); }

}  // namespace flip::cli
