// lib/flip/flip-offline, which has every command.

#include "analysis/run/input_files.h"
#include "cli/commands/commands.h"
#include "cli/dispatch.h"

namespace flip::cli {
namespace {

void AddAllCommands(CLI::App& app) {
  AddCcCommand(app, ExemptionFlagsOfProfile);
  AddFlagsCommand(app);
  AddCheckCommand(app);
  AddRunCommand(app);
  AddReportCommand(app);
  AddCalibrateCommand(app);
  AddGraphCommand(app);
  AddSelectCommand(app);
  AddRefineCommand(app);
  AddExportCommand(app);
  AddDiffCommand(app);
  AddWaitsCommand(app);
  AddCtlCommand(app);
  AddTopCommand(app);
  AddManualCommands(app);
}

}  // namespace
}  // namespace flip::cli

int main(int argc, char** argv) {
  const flip::analysis::InputFiles inputs;
  return flip::cli::Dispatch(argc, argv, flip::cli::AddAllCommands);
}
