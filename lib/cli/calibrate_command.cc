#include "cli/commands.h"

namespace flip::cli {

void AddCalibrateCommand(CLI::App& /*app*/) {}

}  // namespace flip::cli
