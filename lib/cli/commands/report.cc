// flip report: where did the time go?

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "analysis/lines/lines.h"
#include "analysis/run/names/lookup.h"
#include "base/error.h"
#include "base/programs/warning.h"
#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/named_profile.h"
#include "cli/options/option_kinds.h"
#include "cli/text_size.h"
#include "report/counters.h"
#include "report/csv/csv.h"
#include "report/files/output_file.h"
#include "report/html/report_page.h"
#include "report/json/json.h"
#include "report/lines.h"
#include "report/text/text.h"

namespace flip::cli {
namespace {

struct ReportOptions {
  std::string profile;
  std::string format = "text";
  std::string output;
  std::string sort;
  report::View view;  // As far as it needs no profile.
  bool counters = false;
  bool lines = false;
  std::optional<std::string> table;
  std::optional<std::string> rank;
  std::optional<std::string> thread;
  std::optional<std::string> callers;
  std::optional<std::string> callees;
  std::optional<std::string> limit;
  std::optional<std::string> threshold;
};

std::map<std::string, report::Sort> SortsByName() {
  return {{"self", report::Sort::kSelf},
          {"total", report::Sort::kTotal},
          {"calls", report::Sort::kCalls},
          {"name", report::Sort::kName},
          {"imbalance", report::Sort::kImbalance}};
}

double ParseThreshold(const std::string& text) {
  const std::optional<double> percent = ParsePercent(text, "--threshold");
  if (!percent || *percent > 100)
    Refuse("--threshold", text, "is not a percentage from 0 to 100, such as 0.5%");
  return *percent / 100;
}

report::TextLayout ChooseLayout(const ReportOptions& options) {
  report::TextLayout layout{.profile_path = options.profile};
  const TextSize size = TextSizeFor(options.output);
  if (size.terminal_lines) {
    constexpr size_t kLinesAroundTable = 13;
    constexpr size_t kLeastRows = 10;
    layout.columns = size.columns;
    layout.limit = std::max(*size.terminal_lines, kLeastRows + kLinesAroundTable) - kLinesAroundTable;
  }
  if (options.threshold) {
    layout.threshold = ParseThreshold(*options.threshold);
    layout.limit.reset();
  }
  layout.limit = ChooseRows(options.limit, options.format, layout.limit);
  return layout;
}

report::View ChooseView(const ReportOptions& options, const analysis::Profile& profile) {
  report::View view = options.view;
  if (view.gpu && profile.device_use.devices.empty()) {
    throw Error(options.profile +
                " has no work of a GPU; if the program used one, the warnings of `flip report` say why");
  }
  if (!options.sort.empty()) view.sort = SortsByName().at(options.sort);
  if ((view.ranks || view.mpi || view.sort == report::Sort::kImbalance) && profile.job.ranks.empty()) {
    throw Error(options.profile + " has no ranks; start a parallel job with `mpirun flip run -- PROGRAM`");
  }
  if (options.table) {
    if (view.tree || view.ranks || view.mpi || view.gpu || options.counters || options.lines ||
        options.callers || options.callees)
      throw Error("--table is a view of its own; leave out the other one");
    const auto table = std::ranges::find(profile.tables, *options.table, &analysis::Table::name);
    if (table == profile.tables.end())
      Refuse("--table", *options.table, "is not a table of this profile; --format json lists them");
    view.table = &*table;
  }
  if (options.callers) view.callers_of = analysis::FindFunction(profile, *options.callers);
  if (options.callees) view.callees_of = analysis::FindFunction(profile, *options.callees);
  return view;
}

void WriteView(const ReportOptions& options, const report::View& view, const report::TextLayout& layout,
               NamedProfile& named, std::ostream& out) {
  auto& [profile, sources] = named;
  if (options.format == "html") return report::WriteReportPage(options.profile, profile, sources, out);
  if (options.counters) {
    if (options.format == "json") return report::WriteCountersJson(profile, view, out);
    if (options.format == "csv") return report::WriteCountersCsv(profile, view, out);
    return report::WriteCountersText(profile, view, layout, out);
  }
  if (options.format == "json") return report::WriteJson(profile, view, sources, out);
  if (options.format == "csv") return report::WriteCsv(profile, view, sources, out);
  report::WriteText(profile, view, layout, sources, out);
}

void CheckPageOptions(const ReportOptions& options) {
  if (options.callers || options.callees || !options.sort.empty() || !options.view.match.empty()) {
    throw Error("leave out --callers, --callees, --sort and --match: the HTML page lets you choose these");
  }
  if (report::IsStandardOutput(options.output) && isatty(STDOUT_FILENO) != 0) {
    throw Error("an HTML page is of no use on a terminal; add -o report.html, and open that in a browser");
  }
}

void CheckLineOptions(const ReportOptions& options) {
  if (options.format == "html") throw Error("the HTML page has no lines; choose --format text, json or csv");
  if (options.sort == "calls" || options.sort == "imbalance")
    Refuse("--sort", options.sort, "is not known for lines; give self, total or name");
}

void Report(const ReportOptions& options) {
  if (options.format != "text" && (options.limit || options.threshold)) {
    throw Error("--limit and --threshold shorten only the text report; " + options.format +
                " holds every row");
  }
  if (options.lines) CheckLineOptions(options);
  if (options.format == "html") CheckPageOptions(options);
  report::TextLayout layout = ChooseLayout(options);
  NamedProfile named = LoadNamed(options.profile, ParseScope(options.rank, options.thread));
  const analysis::Profile& profile = named.profile;
  analysis::Sources& sources = named.sources;
  report::View view = ChooseView(options, profile);
  std::optional<analysis::Lines> lines;
  if (options.lines) view.lines = &lines.emplace(analysis::FindLines(options.profile, profile, sources));
  if (!profile.device_use.devices.empty() && !view.tree && !lines && !options.limit && layout.limit) {
    // The screen also holds the GPU's tables.
    constexpr size_t kLeastRows = 5;
    layout.limit = std::max(*layout.limit / 3, kLeastRows);
  }

  report::WriteOutput(options.output,
                      [&](std::ostream& out) { WriteView(options, view, layout, named, out); });
  if (options.format == "csv") WarnOfMissingParts(profile);
  if (options.format == "csv" && options.lines) {
    for (const std::string& note : report::NotesOnSources(view, sources)) Warn(note);
  }
}

}  // namespace

void AddReportCommand(CLI::App& app) {
  const auto [command, options] = AddCommand(app, "report", "Show where the time went", Report);
  command.add_option("PROFILE", options.profile, "A profile directory, or one process file")->required();
  AddChoice(command, "--format", {"text", "json", "csv", "html"}, options.format, "The default is text");
  AddOption(command, "-o,--output", "FILE", options.output, "Write to this file");
  CLI::Option* tree = command.add_flag("--tree", options.view.tree, "Show the call tree");
  CLI::Option* callers =
      AddOption(command, "--callers", "NAME", options.callers, "Show who calls this function")
          ->excludes(tree);
  CLI::Option* callees =
      AddOption(command, "--callees", "NAME", options.callees, "Show what this function calls")
          ->excludes(tree);
  CLI::Option* ranks = command.add_flag("--ranks", options.view.ranks, "Compare the ranks of a parallel job")
                           ->excludes(tree, callers, callees);
  CLI::Option* mpi =
      command.add_flag("--mpi", options.view.mpi, "Show the time in MPI, messages, memory and efficiency")
          ->excludes(tree, callers, callees, ranks);
  CLI::Option* gpu =
      command.add_flag("--gpu", options.view.gpu, "Show a GPU's kernels, copies, waits and idle time")
          ->excludes(tree, callers, callees, ranks, mpi);
  command.add_flag("--counters", options.counters, "Show resource usage and the counts of FLIP_METRICS")
      ->excludes(callers, callees, ranks, mpi, gpu);
  command.add_flag("--lines", options.lines, "Show the time by line of source and by inlined function")
      ->excludes(tree, callers, callees, ranks, mpi, gpu, command.get_option("--counters"));
  AddOption(command, "--table", "NAME", options.table, "Show only this table, which a service has added");
  AddOption(command, "--rank", "NUMBER", options.rank, "Show only this rank");
  AddOption(command, "--thread", "NUMBER", options.thread,
            "Show only this thread of each process; the first is 0")
      ->excludes(mpi);
  AddChoice(command, "--sort", {"self", "total", "calls", "name", "imbalance"}, options.sort,
            "The default is self for the flat profile, and otherwise total");
  AddOption(command, "--match", "PATTERN", options.view.match,
            "Show only names that contain this text or match this shell pattern");
  AddOption(command, "-n,--limit", "ROWS", options.limit,
            "Rows of text: a screenful by default, and 0 for all");
  AddOption(command, "--threshold", "PERCENT", options.threshold,
            "Show the tree nodes with at least this share of the time")
      ->needs(tree);
}

}  // namespace flip::cli
