// flip report: where did the time go?

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "analysis/load.h"
#include "analysis/names.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/output_file.h"
#include "report/text.h"

namespace flip::cli {
namespace {

struct ReportOptions {
  std::string profile;
  std::string format = "text";
  std::string output;
  std::string sort;
  std::string match;
  bool tree = false;
  std::optional<std::string> callers;
  std::optional<std::string> callees;
  std::optional<std::string> limit;
  std::optional<std::string> threshold;
};

std::map<std::string, report::Sort> SortsByName() {
  return {{"self", report::Sort::kSelf},
          {"total", report::Sort::kTotal},
          {"calls", report::Sort::kCalls},
          {"name", report::Sort::kName}};
}

std::optional<size_t> ParseRowLimit(const std::string& text) {
  size_t limit = 0;
  if (!absl::SimpleAtoi(text, &limit)) {
    throw Error("--limit " + Quoted(text) + " is not a number of rows; give one such as 50, or 0 for all");
  }
  return limit == 0 ? std::nullopt : std::optional(limit);
}

double ParseThreshold(const std::string& text) {
  double percent = 0;
  if (!absl::SimpleAtod(absl::StrReplaceAll(text, {{"%", " "}, {",", "."}}), &percent) ||
      !(percent >= 0 && percent <= 100)) {
    throw Error("--threshold " + Quoted(text) + " is not a percentage from 0 to 100, such as 0.5%");
  }
  return percent / 100;
}

report::TextLayout ChooseLayout(const ReportOptions& options) {
  report::TextLayout layout{.profile_path = options.profile};
  winsize window{};
  if (report::IsStandardOutput(options.output) && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
      window.ws_col > 0) {
    constexpr int kLinesAroundTable = 13;
    layout.columns = std::clamp<size_t>(window.ws_col, 60, 160);
    layout.limit = std::max(window.ws_row - kLinesAroundTable, 10);
  }
  if (options.threshold) {
    layout.threshold = ParseThreshold(*options.threshold);
    layout.limit.reset();
  }
  if (options.limit) layout.limit = ParseRowLimit(*options.limit);
  return layout;
}

report::View ChooseView(const ReportOptions& options, const analysis::Profile& profile) {
  report::View view;
  view.match = options.match;
  view.tree = options.tree;
  if (!options.sort.empty()) view.sort = SortsByName().at(options.sort);
  if (options.callers) view.callers_of = analysis::FindFunction(profile, *options.callers);
  if (options.callees) view.callees_of = analysis::FindFunction(profile, *options.callees);
  return view;
}

void Report(const ReportOptions& options) {
  if (options.format != "text" && (options.limit || options.threshold)) {
    throw Error("--limit and --threshold shorten only the text report; " + options.format +
                " holds every row");
  }
  const report::TextLayout layout = ChooseLayout(options);
  analysis::Profile profile = analysis::LoadProfile(options.profile);
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);
  const report::View view = ChooseView(options, profile);

  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (options.format == "json") {
      report::WriteJson(profile, view, sources, out);
    } else if (options.format == "csv") {
      report::WriteCsv(profile, view, sources, out);
    } else {
      report::WriteText(profile, view, layout, sources, out);
    }
  });
  // CSV has no place to say so.
  if (options.format == "csv" && !profile.complete()) {
    std::cerr << "flip: warning: " << report::DescribeIncomplete(profile) << '\n';
  }
}

}  // namespace

void AddReportCommand(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("report", "Show where the time went");
  command.add_option("PROFILE", options->profile, "A profile directory, or one process file")->required();
  command.add_option("--format", options->format, "The default is text")
      ->transform(CLI::IsMember({"text", "json", "csv"}, CLI::ignore_case));
  command.add_option("-o,--output", options->output, "Write to this file")->type_name("FILE");
  CLI::Option* tree = command.add_flag("--tree", options->tree, "Show the call tree");
  command.add_option("--callers", options->callers, "Show who calls this function")
      ->type_name("NAME")
      ->excludes(tree);
  command.add_option("--callees", options->callees, "Show what this function calls")
      ->type_name("NAME")
      ->excludes(tree);
  command
      .add_option("--sort", options->sort, "The default is self for the flat profile, and otherwise total")
      ->transform(CLI::IsMember({"self", "total", "calls", "name"}, CLI::ignore_case));
  command
      .add_option("--match", options->match,
                  "Show only names that contain this text or match this shell pattern")
      ->type_name("PATTERN");
  command.add_option("-n,--limit", options->limit, "Rows of text: a screenful by default, and 0 for all")
      ->type_name("ROWS");
  command
      .add_option("--threshold", options->threshold,
                  "Show the tree nodes with at least this share of the time")
      ->type_name("PERCENT")
      ->needs(tree);
  command.callback([options] { Report(*options); });
}

}  // namespace flip::cli
