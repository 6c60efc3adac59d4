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
  AddChoice(command, "--strategy", {"hot-spots", "imbalance"}, options->strategy,
            "What to look for; the default is hot-spots");
  AddChoice(command, "--imbalance-metric", {"percentage", "efficiency", "variation"},
            options->imbalance_metric, "The default is percentage");
  AddOption(command, "--imbalance-threshold", "NUMBER", options->imbalance_threshold,
            "The default is 0.1, or 1.1 for efficiency")
      ->check(CLI::Range(0.0, 1e6, ""));
  AddOption(command, "--rounds", "N", options->rounds, "Stop after this many runs; the default is 20")
      ->check(from_one);
  Setting target = SettingOf(kTargetVariable);
  target.help = "FLIP's own slowdown in each round: 3% by default";
  AddSettingOption(command, target);
  AddOption(command, "-n", "N", options->rows, "The hot spots to show for each round; the default is 3")
      ->check(from_one);
  AddOption(command, "-o,--output", "FILE", options->output, "Write the final filter to this file");
  AddOption(command, "--keep", "DIR", options->keep,
            "Leave each round's filter, profile and output in this directory");
  AddChoice(command, "--format", {"text", "json"}, options->format, "Of the report; the default is text");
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
