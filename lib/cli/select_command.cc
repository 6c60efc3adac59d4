// flip select: write a filter that keeps another tool within an overhead target.

#include <CLI/CLI.hpp>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/select.h"

namespace flip::cli {

void AddSelectCommand(CLI::App& app) {
  const auto options = std::make_shared<SelectOptions>();
  CLI::App& command = *app.add_subcommand(
      "select", "Write a filter that keeps Score-P or another tool within an overhead target");
  const auto add_text = [&](const char* name, const char* type, std::string& text, const char* help) {
    return command.add_option(name, text, help)->type_name(type);
  };
  // Each takes one word as it is, where CLI11 would split [a,b] or take the profiles too.
  const auto add_repeated = [&](const char* name, const char* type, std::vector<std::string>& words,
                                const char* help) {
    return command.add_option(name, words, help)->type_name(type)->allow_extra_args(false);
  };
  command.add_option("PROFILE", options->profiles,
                     "Profile directories or process files; the target holds on each");
  command.add_option("--target", options->target, "The slowdown that the tool may cause, such as 5%")
      ->type_name("PERCENT");
  CLI::Option* min_duration =
      command
          .add_option("--min-duration", options->min_duration,
                      "Select the functions whose calls take this long on average, such as 100ms")
          ->type_name("TIME");
  const CLI::Option* tool =
      add_text("--tool", "TOOL", options->tool,
               "The tool that will read the filter: scorep by default, or flip with --min-duration")
          ->transform(CLI::IsMember(SelectToolNames(), CLI::ignore_case));
  add_text("--calibration", "FILE", options->calibration, "The tool's costs, from flip calibrate");
  command.add_option("--cost-ns", options->cost_ns, "The tool's cost for one recorded call")->type_name("NS");
  add_repeated("--survey", "PROFILE", options->surveys, "The same run of a build by flip cc --survey");
  add_text("--graph", "FILE", options->graph, "The call graph; by default it comes from the binaries");
  command.add_flag("--allow-gaps", options->allow_gaps, "Select functions without their callers");
  CLI::Option* const choosers[] = {
      add_text("--strategy", "NAME", options->strategy, "How to choose; the default is best")
          ->transform(CLI::IsMember(SelectStrategyNames(), CLI::ignore_case)),
      add_repeated("--keep", "PATTERN", options->keep, "Select these functions at any cost"),
      add_repeated("--drop", "PATTERN", options->drop, "Never select these functions"),
      add_repeated("--keep-query", "QUERY", options->keep_queries,
                   "Keep by a CaPI query, or a file with one"),
      add_repeated("--drop-query", "QUERY", options->drop_queries,
                   "Drop by a CaPI query, or a file with one"),
      add_text("-o,--output", "FILE", options->output, "Write the filter to this file")};
  add_repeated("--why", "FUNCTION", options->why, "Say why it is in or out, and what adding it would cost");
  command.add_flag("--curve", options->curve, "Show coverage against overhead");
  CLI::Option* evaluate =
      add_text("--evaluate", "FILTER", options->evaluate, "Predict for a filter that you have");
  for (CLI::Option* chooser : choosers) evaluate->excludes(chooser);
  min_duration->excludes(evaluate, "--strategy");
  add_text("--format", "FORMAT", options->format, "Of the summary; the default is text")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  command.callback([options, tool] {
    if (options->min_duration && tool->count() == 0) options->tool = "flip";
    Select(*options);
  });
}

}  // namespace flip::cli
