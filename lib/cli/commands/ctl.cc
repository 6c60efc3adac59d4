#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/live/options.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddCtlCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("ctl", "Steer a running program");
  const auto options = std::make_shared<live::CtlOptions>();
  command->add_option("PID", options->address.text, live::kAddressHelp)->required()->type_name("");
  command->add_option("ACTION", options->action, "One of those below; status by default")->type_name("");
  command->add_flag("--no-children", options->address.no_children, live::kNoChildrenHelp);
  command->add_option("--format", options->format, "Of the status: text (the default) or json")
      ->type_name("FORMAT")
      ->transform(OneOf({"text", "json"}));
  command->footer(live::kActionHelp);
  command->callback([=] { live::Ctl(*options); });
}

}  // namespace flip::cli
