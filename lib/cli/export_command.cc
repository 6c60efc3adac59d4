#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace flip::cli {

void AddExportCommand(CLI::App& app) {
  app.add_subcommand("export", "Write a profile or its trace for another viewer");
}

}  // namespace flip::cli
