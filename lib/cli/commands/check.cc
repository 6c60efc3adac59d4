#include "cli/launch/check.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands/commands.h"
#include "cli/options/setting_options.h"

namespace flip::cli {

void AddCheckCommand(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("check", "Show what a run would profile, without running the program");
  for (const char* variable :
       {kTargetVariable, kFilterVariable, kMetricsVariable, kPatchBinaryVariable, kPatchModulesVariable})
    AddSettingOption(*command, SettingOf(variable));
  const CLI::Option* list =
      command->add_flag("--list")->description("Name each function, and say whether it is excluded");
  const CLI::Option* program = command->add_option("PROGRAM", "A program or a shared library")->required();
  command->callback([=] {
    CheckProgram(program->as<std::string>(), SettingsFromEnvironment(), list->count() > 0, std::cout);
  });
}

}  // namespace flip::cli
