#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/live/options.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddTopCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("top", "Watch a running program");
  const auto options = std::make_shared<live::TopOptions>();
  command->add_option("PID", options->address.text, live::kAddressHelp)->required()->type_name("");
  command->add_flag("--no-children", options->address.no_children, live::kNoChildrenHelp);
  command->add_option("-d,--interval", options->interval, "The time between views: 1s by default")
      ->type_name("TIME");
  command->add_option("--count", options->count, "End after this many views")->type_name("N");
  command
      ->add_option("-n,--rows", options->rows,
                   "Show this many functions: 20 by default, or what fits the terminal")
      ->type_name("N");
  command->add_option("--sort", options->sort, "The default is self")
      ->transform(OneOf({"self", "total", "calls"}));
  command->add_flag("--plain", options->plain, "Print one view after the other, as into a pipe");
  command->callback([=] { live::Top(*options); });
}

}  // namespace flip::cli
