#include "cli/calibrate/calibrate.h"

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddCalibrateCommand(CLI::App& app) {
  const auto options = std::make_shared<CalibrateOptions>();
  CLI::App& command = *app.add_subcommand("calibrate", "Measure what another tool costs, for flip select");
  AddChoice(command, "--tool", {"scorep", "tau", "uftrace", "xray"}, options->profiler,
            "The tool of flip select to store it for; the default is scorep");
  AddOption(command, "-o,--output", "FILE", options->output, "Write the result to this file instead");
  AddChoice(command, "--format", {"text", "json"}, options->format, "Of the summary; the default is text");
  const CLI::Option* words =
      AddCommandLineOption(command, "COMPILER", "The tool's way to compile, such as scorep g++")->required();
  command.callback([=] {
    options->compiler = words->results();
    Calibrate(*options);
  });
}

}  // namespace flip::cli
