// flip export: a profile for another viewer.

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/export.h"

namespace flip::cli {

void AddExportCommand(CLI::App& app) {
  const auto options = std::make_shared<ExportOptions>();
  CLI::App& command = *app.add_subcommand("export", "Write a profile or its trace for another viewer");
  command
      .add_option("PROFILE", options->profiles, "A profile directory or one process file; several for extrap")
      ->required();
  command.add_option("--format", options->format, "The viewer's format")
      ->required()
      ->transform(CLI::IsMember(ExportFormats(), CLI::ignore_case));
  command.add_option("-o,--output", options->output, "Write to this file; a directory for tau and otf2")
      ->type_name("FILE");
  command.add_option("--rank", options->rank, "Export only this rank")->type_name("NUMBER");
  command.add_option("--thread", options->thread, "Export only this thread of each process; the first is 0")
      ->type_name("NUMBER");
  command
      .add_option(
          "--parameter", options->parameters,
          "For extrap, with a value for each profile; may be repeated. The default is the number of ranks")
      ->type_name("NAME=VALUES")
      ->allow_extra_args(false);
  command.callback([options] { Export(*options); });
}

}  // namespace flip::cli
