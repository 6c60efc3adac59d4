// flip diff: what has changed between two runs?

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "analysis/diff/arguments.h"
#include "cli/commands/commands.h"
#include "cli/named_profile.h"
#include "cli/options/option_kinds.h"
#include "cli/text_size.h"
#include "report/diff/diff_report.h"
#include "report/files/output_file.h"

namespace flip::cli {
namespace {

struct DiffOptions : analysis::DiffArguments {
  std::string format = "text";
  std::string output;
  std::optional<std::string> limit;
};

void DiffProfiles(const DiffOptions& arguments) {
  const analysis::DiffOptions options = analysis::DiffOptionsOf(arguments);
  const std::optional<size_t> rows = ChooseRows(arguments.limit, arguments.format, report::kUsualDiffRows);
  const analysis::Profile before = LoadNamed(arguments.before).profile;
  WarnOfUnreadFiles(before);
  const analysis::Profile after = LoadNamed(arguments.after).profile;
  WarnOfUnreadFiles(after);
  const analysis::Diff diff = analysis::Compare(before, after, options);
  const report::DiffedRuns runs{diff, arguments.before, arguments.after, options.fail_above};
  report::WriteOutput(arguments.output, [&](std::ostream& out) {
    if (arguments.format == "json") {
      report::WriteDiffJson(runs, out);
    } else if (arguments.format == "html") {
      report::WriteDiffPage(runs, out);
    } else {
      report::WriteDiffText(runs, rows, TextSizeFor(arguments.output).columns, out);
    }
  });
  if (!diff.fails()) return;
  // The log of a CI job must say why it has failed.
  if (arguments.format != "text" || !report::IsStandardOutput(arguments.output))
    std::cerr << "flip: " << report::DescribeGate(runs) << '\n';
  std::exit(EXIT_FAILURE);
}

}  // namespace

void AddDiffCommand(CLI::App& app) {
  const auto [command, arguments] = AddCommand(app, "diff", "Compare two profiles", DiffProfiles);
  command.add_option("BEFORE", arguments.before, "The profile to compare with")->required();
  command.add_option("AFTER", arguments.after, "The profile of the changed program")->required();
  AddChoice(command, "--format", {"text", "json", "html"}, arguments.format,
            "The default is text; html is a flame graph");
  AddOption(command, "-o,--output", "FILE", arguments.output, "Write to this file");
  CLI::Option* fail_above = AddOption(command, "--fail-above", "PERCENT", arguments.fail_above,
                                      "Exit with 1 if a function's calls or time grew by more than this");
  AddChoice(command, "--gate", analysis::GateNames(), arguments.gate, "What may fail; the default is all")
      ->needs(fail_above);
  AddRepeatedOption(command, "--ignore", "PATTERN", arguments.ignore,
                    "Never fail on names that contain this text or match this shell pattern; may be repeated")
      ->needs(fail_above);
  AddOption(command, "--drift", "PERCENT", arguments.drift,
            "How far the machine's speed varies either way; the default is 30%");
  AddOption(command, "-n,--limit", "ROWS", arguments.limit,
            "Rows in each table of the text: 10 by default, and 0 for all");
}

}  // namespace flip::cli
