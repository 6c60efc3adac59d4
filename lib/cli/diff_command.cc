#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace flip::cli {

void AddDiffCommand(CLI::App& app) { app.add_subcommand("diff", "Compare two profiles"); }

}  // namespace flip::cli
