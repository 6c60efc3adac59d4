#include "cli/calibrate/calibrate.h"

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddCalibrateCommand(CLI::App& app) {
  const auto options = std::make_shared<CalibrateOptions>();
  CLI::App& command = *app.add_subcommand("calibrate", "Measure what another tool costs, for flip select");
  command
      .add_option("--tool", options->profiler,
                  "The tool of flip select to store it for; the default is scorep")
      ->transform(OneOf({"scorep", "tau", "uftrace", "xray"}));
  command.add_option("-o,--output", options->output, "Write the result to this file instead")
      ->type_name("FILE");
  command.add_option("--format", options->format, "Of the summary; the default is text")
      ->transform(OneOf({"text", "json"}));
  const CLI::Option* words =
      AddCommandLineOption(command, "COMPILER", "The tool's way to compile, such as scorep g++")->required();
  command.callback([=] {
    options->compiler = words->results();
    Calibrate(*options);
  });
}

}  // namespace flip::cli
