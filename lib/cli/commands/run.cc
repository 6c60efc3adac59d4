#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/launch/launch.h"
#include "cli/options/option_kinds.h"
#include "cli/options/setting_options.h"

namespace flip::cli {

void AddRunCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("run", "Run a program and write its profile");
  for (const Setting& setting : AllSettings()) {
    if (setting.flags != nullptr) AddSettingOption(*command, setting);
  }
  const CLI::Option* run = command->add_option("--run")
                               ->description("Processes with the same NAME write into one profile")
                               ->type_name("NAME");
  const CLI::Option* allow_no_sleds =
      command->add_flag("--allow-no-sleds")
          ->description("Run a program whose sleds are all in plug-ins or in its children");
  const CLI::Option* words =
      AddCommandLineOption(*command, "PROGRAM", "The program and its arguments")->required();
  command->callback([=] {
    const Settings settings = SettingsFromEnvironment();
    if (command->count("--trace-limit") > 0 && !settings.trace)
      throw Error("--trace-limit limits a trace; add --trace");
    Launch(words->results(), settings,
           {.allow_no_sleds = allow_no_sleds->count() > 0, .run = run->as<std::string>()});
  });
}

}  // namespace flip::cli
