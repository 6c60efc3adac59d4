// Each function adds one subcommand, whose callback does the work and throws Error on failure.
#pragma once

#include "toolchain/sled_flags.h"

namespace CLI {
class App;
}

namespace flip::cli {

// For --profile. Only flip-offline has it, since it reads a profile.
Words ExemptionFlagsOfProfile(const std::string& profile, toolchain::CompilerFamily family);

void AddCcCommand(CLI::App& app, toolchain::ProfileFlags profile_flags);
void AddFlagsCommand(CLI::App& app);
void AddCheckCommand(CLI::App& app);
void AddRunCommand(CLI::App& app);
void AddReportCommand(CLI::App& app);
void AddCalibrateCommand(CLI::App& app);
void AddGraphCommand(CLI::App& app);
void AddSelectCommand(CLI::App& app);
void AddRefineCommand(CLI::App& app);
void AddExportCommand(CLI::App& app);
void AddDiffCommand(CLI::App& app);
void AddWaitsCommand(CLI::App& app);
void AddCtlCommand(CLI::App& app);
void AddTopCommand(CLI::App& app);
void AddManualCommands(CLI::App& app);

}  // namespace flip::cli
