// flip select: write a filter that keeps another tool within an overhead target.

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/load.h"
#include "analysis/select/selection.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/commands.h"
#include "report/output_file.h"
#include "report/scorep_filter.h"
#include "report/selection_summary.h"

namespace flip::cli {
namespace {

struct SelectOptions {
  std::string profile;
  std::string target;
  std::string tool = "scorep";
  std::optional<std::string> cost_ns;
  std::string output;
  std::string format = "text";
};

double ParseCallCost(const std::string& text) {
  double ns = 0;
  if (!absl::SimpleAtod(absl::StripSuffix(text, "ns"), &ns) || !std::isfinite(ns) || ns <= 0) {
    throw Error("--cost-ns " + Quoted(text) + " is not a positive number of nanoseconds, such as 100 or 9.5");
  }
  return ns;
}

analysis::Budget ChooseBudget(const SelectOptions& options) {
  analysis::Budget budget{.target = ParseTarget(options.target, "--target")};
  if (options.cost_ns) budget.call_ns = ParseCallCost(*options.cost_ns);
  return budget;
}

void Select(const SelectOptions& options) {
  const analysis::Budget budget = ChooseBudget(options);
  analysis::Profile profile = analysis::LoadProfile(options.profile);
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);

  analysis::Selection selection = analysis::SelectFunctions(profile, budget);
  const std::vector<std::string> patterns = report::ScorepPatterns(profile, selection);
  const bool to_file = !report::IsStandardOutput(options.output);
  const report::SelectionSummary summary{.profile = profile,
                                         .budget = budget,
                                         .cost_is_default = !options.cost_ns,
                                         .selection = std::move(selection),
                                         .rules = patterns.size(),
                                         .filter_path = to_file ? options.output : ""};

  // Standard output holds one thing only: JSON, or else the filter, or else the summary.
  if (to_file || options.format == "text") {
    report::WriteOutput(options.output, [&](std::ostream& out) {
      report::WriteScorepFilter(patterns, summary.OneLine(), out);
    });
  }
  for (const std::string& warning : summary.Warnings()) std::cerr << "flip: warning: " << warning << '\n';
  if (options.format == "json") {
    report::WriteOutput("", [&](std::ostream& out) { summary.WriteJson(out); });
  } else if (to_file) {
    report::WriteOutput("", [&](std::ostream& out) { summary.WriteText(out); });
  } else {
    summary.WriteText(std::cerr);
  }
}

}  // namespace

void AddSelectCommand(CLI::App& app) {
  const auto options = std::make_shared<SelectOptions>();
  CLI::App& command =
      *app.add_subcommand("select", "Write a filter that keeps Score-P within an overhead target");
  command.add_option("PROFILE", options->profile, "A profile directory, or one process file")->required();
  command.add_option("--target", options->target, "The slowdown that the tool may cause, such as 5%")
      ->type_name("PERCENT")
      ->required();
  command.add_option("--tool", options->tool, "The tool that will read the filter")
      ->transform(CLI::IsMember({"scorep"}, CLI::ignore_case));
  command.add_option("--cost-ns", options->cost_ns, "The tool's cost for one call; the default is 100")
      ->type_name("NS");
  command.add_option("-o,--output", options->output, "Write the filter to this file")->type_name("FILE");
  command.add_option("--format", options->format, "Of the summary; the default is text")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  command.callback([options] { Select(*options); });
}

}  // namespace flip::cli
