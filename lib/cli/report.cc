#include "cli/report.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "analysis/counters/counters.h"
#include "analysis/run/names/lookup.h"
#include "base/error.h"
#include "base/quantity.h"
#include "cli/named_profile.h"
#include "cli/text_size.h"
#include "report/counters.h"
#include "report/csv/csv.h"
#include "report/files/output_file.h"
#include "report/html/report_page.h"
#include "report/json/json.h"
#include "report/text/text.h"

namespace flip::cli {
namespace {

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
  report::View view;
  view.match = options.match;
  view.tree = options.tree;
  view.ranks = options.ranks;
  view.mpi = options.mpi;
  if (!options.sort.empty()) view.sort = SortsByName().at(options.sort);
  if ((view.ranks || view.mpi || view.sort == report::Sort::kImbalance) && profile.job.ranks.empty()) {
    throw Error(options.profile + " has no ranks; start a parallel job with `mpirun flip run -- PROGRAM`");
  }
  if (options.callers) view.callers_of = analysis::FindFunction(profile, *options.callers);
  if (options.callees) view.callees_of = analysis::FindFunction(profile, *options.callees);
  return view;
}

void WriteTimes(const ReportOptions& options, const analysis::Profile& profile, const report::View& view,
                const report::TextLayout& layout, analysis::Sources& sources) {
  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (options.format == "json") {
      report::WriteJson(profile, view, sources, out);
    } else if (options.format == "csv") {
      report::WriteCsv(profile, view, sources, out);
    } else {
      report::WriteText(profile, view, layout, sources, out);
    }
  });
}

void WriteCounters(const ReportOptions& options, const analysis::Profile& profile, const report::View& view,
                   const report::TextLayout& layout) {
  const analysis::Counters counters = analysis::LoadCounters(options.profile, profile);
  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (options.format == "json") {
      report::WriteCountersJson(profile, counters, view, out);
    } else if (options.format == "csv") {
      report::WriteCountersCsv(profile, counters, view, out);
    } else {
      report::WriteCountersText(profile, counters, view, layout, out);
    }
  });
}

void CheckPageOptions(const ReportOptions& options) {
  if (options.callers || options.callees || !options.sort.empty() || !options.match.empty()) {
    throw Error("leave out --callers, --callees, --sort and --match: the HTML page lets you choose these");
  }
  if (report::IsStandardOutput(options.output) && isatty(STDOUT_FILENO) != 0) {
    throw Error("an HTML page is of no use on a terminal; add -o report.html, and open that in a browser");
  }
}

}  // namespace

void Report(const ReportOptions& options) {
  if (options.format != "text" && (options.limit || options.threshold)) {
    throw Error("--limit and --threshold shorten only the text report; " + options.format +
                " holds every row");
  }
  if (options.format == "html") CheckPageOptions(options);
  const report::TextLayout layout = ChooseLayout(options);
  NamedProfile named = LoadNamed(options.profile, ParseScope(options.rank, options.thread));
  const analysis::Profile& profile = named.profile;
  analysis::Sources& sources = named.sources;
  const report::View view = ChooseView(options, profile);

  if (options.format == "html") {
    report::WriteOutput(options.output, [&](std::ostream& out) {
      report::WriteReportPage(options.profile, profile, sources, out);
    });
  } else if (options.counters) {
    WriteCounters(options, profile, view, layout);
  } else {
    WriteTimes(options, profile, view, layout, sources);
  }
  if (options.format == "csv") WarnOfMissingParts(profile);
}

}  // namespace flip::cli
