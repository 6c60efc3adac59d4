#include <CLI/CLI.hpp>

#include "cli/commands/commands.h"
#include "cli/live/options.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddTopCommand(CLI::App& app) {
  const auto [command, options] = AddCommand(app, "top", "Watch a running program", live::Top);
  command.add_option("PID", options.address.text, live::kAddressHelp)->required()->type_name("");
  command.add_flag("--no-children", options.address.no_children, live::kNoChildrenHelp);
  AddOption(command, "-d,--interval", "TIME", options.interval, "The time between views: 1s by default");
  AddOption(command, "--count", "N", options.count, "End after this many views");
  AddOption(command, "-n,--rows", "N", options.rows,
            "Show this many functions: 20 by default, or what fits the terminal");
  AddChoice(command, "--sort", {"self", "total", "calls"}, options.sort, "The default is self");
  command.add_flag("--plain", options.plain, "Print one view after the other, as into a pipe");
}

}  // namespace flip::cli
