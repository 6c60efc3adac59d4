#include <CLI/CLI.hpp>

#include "cli/commands/commands.h"
#include "cli/launch/launch.h"
#include "cli/options/command_line_option.h"
#include "cli/options/setting_options.h"

namespace flip::cli {

void AddRunCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("run", "Run a program and write its profile");
  AddSettingOption(*command, "-o,--output", kOutputVariable,
                   "The profile's directory: PROGRAM.flip by default", RequirePath)
      ->type_name("PROFILE");
  AddTargetAndFilterOptions(*command);
  AddSettingOption(*command, "--snapshot-interval", kSnapshotVariable,
                   "The time between snapshots: 10s by default, or off", ParseInterval)
      ->type_name("TIME");
  AddSettingOption(*command, "--engine", kEngineVariable, "auto (the default), native or compiler-rt",
                   ParseEngine)
      ->type_name("ENGINE");
  AddSettingOption(*command, "--mpi", kMpiVariable,
                   "The MPI wrappers: auto (the default), openmpi, mpich or off", ParseMpi)
      ->type_name("MPI");
  AddSettingFlag(*command, "--trace", kTraceVariable,
                 "Also record when each timed call and message happened");
  const CLI::Option* trace_limit =
      AddSettingOption(*command, "--trace-limit", kTraceLimitVariable,
                       "The largest trace of one process: 256M by default", ParseTraceLimit)
          ->type_name("SIZE");
  AddSettingFlag(*command, "--paused", kPausedVariable, "Start with every sled off, until `flip ctl PID on`");
  AddPatchOptions(*command);
  AddSettingOption(*command, "--tool", kToolVariable, "A tool that is told of every timed call", RequirePath)
      ->type_name("TOOL");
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
    if (trace_limit->count() > 0 && !settings.trace) throw Error("--trace-limit limits a trace; add --trace");
    Launch(words->results(), settings,
           {.allow_no_sleds = allow_no_sleds->count() > 0, .run = run->as<std::string>()});
  });
}

}  // namespace flip::cli
