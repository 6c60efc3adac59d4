#include <CLI/CLI.hpp>

#include "cli/commands/commands.h"
#include "cli/live/options.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddCtlCommand(CLI::App& app) {
  const auto [command, options] = AddCommand(app, "ctl", "Steer a running program", live::Ctl);
  command.add_option("PID", options.address.text, live::kAddressHelp)->required()->type_name("");
  AddOption(command, "ACTION", "", options.action, "One of those below; status by default");
  command.add_flag("--no-children", options.address.no_children, live::kNoChildrenHelp);
  AddOption(command, "--format", "FORMAT", options.format, "Of the status: text (the default) or json")
      ->transform(OneOf({"text", "json"}));
  command.footer(live::kActionHelp);
}

}  // namespace flip::cli
