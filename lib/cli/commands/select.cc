// flip select: write a filter that keeps another profiler within an overhead target.

#include "analysis/select/select.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "base/programs/warning.h"
#include "cli/commands/commands.h"
#include "cli/options/option_kinds.h"
#include "report/files/output_file.h"
#include "report/filters/selection_summary.h"
#include "report/text/progress_bar.h"

namespace flip::cli {
namespace {

namespace selection = analysis::selection;

struct SelectOptions : selection::Options {
  std::string format = "text";
};

void Select(const SelectOptions& options) {
  const selection::Outcome outcome = selection::Select(options, report::ProgressBar("Merging").Listener());
  const bool to_file = !report::IsStandardOutput(options.output);
  const report::SelectionSummary summary{outcome.plan, outcome.workloads, to_file ? options.output : ""};
  const bool is_json = options.format == "json";
  const bool is_question = !options.evaluate.empty() || options.curve || !options.why.empty();
  // Standard output holds one thing only: JSON, or else the filter, or else the summary.
  const bool prints_filter = !to_file && !is_json && (!is_question || !options.output.empty());
  if (to_file || prints_filter)
    report::WriteOutput(options.output, [&](std::ostream& out) { summary.WriteFilter(out); });
  for (const std::string& warning : summary.Warnings()) Warn(warning);
  if (prints_filter) {
    summary.WriteText(std::cerr);
    return;
  }
  report::WriteOutput("",
                      [&](std::ostream& out) { is_json ? summary.WriteJson(out) : summary.WriteText(out); });
}

}  // namespace

void AddSelectCommand(CLI::App& app) {
  const auto [command, options] = AddCommand(
      app, "select", "Write a filter that keeps Score-P or another tool within an overhead target", Select);
  command.add_option("PROFILE", options.profiles,
                     "Profile directories or process files; the target holds on each");
  AddOption(command, "--target", "PERCENT", options.target,
            "The slowdown that the tool may cause, such as 5%");
  CLI::Option* min_duration =
      AddOption(command, "--min-duration", "TIME", options.min_duration,
                "Select the functions whose calls take this long on average, such as 100ms");
  AddOption(command, "--tool", "TOOL", options.profiler,
            "The tool that will read the filter: scorep by default, or flip with --min-duration")
      ->transform(OneOf(selection::ProfilerNames()));
  AddOption(command, "--calibration", "FILE", options.calibration, "The tool's costs, from flip calibrate");
  AddOption(command, "--cost-ns", "NS", options.cost_ns, "The tool's cost for one recorded call");
  AddRepeatedOption(command, "--survey", "PROFILE", options.surveys,
                    "The same run of a build by flip cc --survey");
  AddOption(command, "--graph", "FILE", options.graph,
            "The call graph; by default it comes from the binaries");
  command.add_flag("--allow-gaps", options.allow_gaps, "Select functions without their callers");
  CLI::Option* const choosers[] = {
      AddOption(command, "--strategy", "NAME", options.strategy, "How to choose; the default is best")
          ->transform(OneOf(selection::StrategyNames())),
      AddRepeatedOption(command, "--keep", "PATTERN", options.keep, "Select these functions at any cost"),
      AddRepeatedOption(command, "--drop", "PATTERN", options.drop, "Never select these functions"),
      AddRepeatedOption(command, "--keep-query", "QUERY", options.keep_queries,
                        "Keep by a CaPI query, or a file with one"),
      AddRepeatedOption(command, "--drop-query", "QUERY", options.drop_queries,
                        "Drop by a CaPI query, or a file with one"),
      AddOption(command, "-o,--output", "FILE", options.output, "Write the filter to this file")};
  AddRepeatedOption(command, "--why", "FUNCTION", options.why,
                    "Say why it is in or out, and what adding it would cost");
  command.add_flag("--curve", options.curve, "Show coverage against overhead");
  CLI::Option* evaluate =
      AddOption(command, "--evaluate", "FILTER", options.evaluate, "Predict for a filter that you have");
  for (CLI::Option* chooser : choosers) evaluate->excludes(chooser);
  min_duration->excludes(evaluate, "--strategy");
  AddOption(command, "--format", "FORMAT", options.format, "Of the summary; the default is text")
      ->transform(OneOf({"text", "json"}));
}

}  // namespace flip::cli
