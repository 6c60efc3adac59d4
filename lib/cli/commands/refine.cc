#include "cli/refine/refine.h"

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/options/option_kinds.h"
#include "cli/options/setting_options.h"

namespace flip::cli {

void AddRefineCommand(CLI::App& app) {
  const auto options = std::make_shared<RefineOptions>();
  const CLI::Range from_one(1, 1'000'000, "");
  CLI::App& command =
      *app.add_subcommand("refine", "Run a program again and again, narrowing a filter down to what matters");
  command.add_option("--strategy", options->strategy, "What to look for; the default is hot-spots")
      ->transform(OneOf({"hot-spots", "imbalance"}));
  command.add_option("--imbalance-metric", options->imbalance_metric, "The default is percentage")
      ->transform(OneOf({"percentage", "efficiency", "variation"}));
  command
      .add_option("--imbalance-threshold", options->imbalance_threshold,
                  "The default is 0.1, or 1.1 for efficiency")
      ->type_name("NUMBER")
      ->check(CLI::Range(0.0, 1e6, ""));
  command.add_option("--rounds", options->rounds, "Stop after this many runs; the default is 20")
      ->type_name("N")
      ->check(from_one);
  Setting target = SettingOf(kTargetVariable);
  target.help = "FLIP's own slowdown in each round: 3% by default";
  AddSettingOption(command, target);
  command.add_option("-n", options->rows, "The hot spots to show for each round; the default is 3")
      ->type_name("N")
      ->check(from_one);
  command.add_option("-o,--output", options->output, "Write the final filter to this file")
      ->type_name("FILE");
  command
      .add_option("--keep", options->keep, "Leave each round's filter, profile and output in this directory")
      ->type_name("DIR");
  command.add_option("--format", options->format, "Of the report; the default is text")
      ->transform(OneOf({"text", "json"}));
  command.add_flag("--allow-no-sleds", options->allow_no_sleds,
                   "Run a command whose sleds are all in its children");
  const CLI::Option* words =
      AddCommandLineOption(command, "PROGRAM", "The program and its arguments")->required();
  command.callback([=] {
    options->command = words->results();
    Refine(*options);
  });
}

}  // namespace flip::cli
