// flip waits: who waited for whom?

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/waits.h"

namespace flip::cli {

void AddWaitsCommand(CLI::App& app) {
  const auto options = std::make_shared<WaitsOptions>();
  CLI::App& command = *app.add_subcommand("waits", "Find where ranks waited for each other, in a trace");
  command.add_option("PROFILE", options->profile, "A profile directory from `flip run --trace`")->required();
  command.add_option("--format", options->format, "The default is text")
      ->transform(CLI::IsMember({"text", "json", "csv"}, CLI::ignore_case));
  command.add_option("-o,--output", options->output, "Write to this file")->type_name("FILE");
  command.add_option("-n,--limit", options->limit, "Rows in each table of text: 8 by default, and 0 for all")
      ->type_name("ROWS");
  command.callback([options] { ReportWaits(*options); });
}

}  // namespace flip::cli
