#include "cli/commands.h"

namespace flip::cli {

void AddGraphCommand(CLI::App& /*app*/) {}

}  // namespace flip::cli
