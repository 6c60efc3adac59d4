#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace flip::cli {

void AddWaitsCommand(CLI::App& app) {
  app.add_subcommand("waits", "Find where ranks waited for each other, in a trace");
}

}  // namespace flip::cli
