#include "cli/commands.h"

namespace flip::cli {

void AddRefineCommand(CLI::App& /*app*/) {}

}  // namespace flip::cli
