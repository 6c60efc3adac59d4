#include "cli/report.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <optional>
#include <string>

#include "analysis/counters.h"
#include "analysis/load.h"
#include "analysis/names.h"
#include "base/error.h"
#include "base/text.h"
#include "report/counters.h"
#include "report/csv.h"
#include "report/html/report_page.h"
#include "report/incomplete.h"
#include "report/json.h"
#include "report/output_file.h"
#include "report/progress_bar.h"
#include "report/text.h"

namespace flip::cli {
namespace {

std::map<std::string, report::Sort> SortsByName() {
  return {{"self", report::Sort::kSelf},
          {"total", report::Sort::kTotal},
          {"calls", report::Sort::kCalls},
          {"name", report::Sort::kName},
          {"imbalance", report::Sort::kImbalance}};
}

std::optional<size_t> ParseRowLimit(const std::string& text) {
  size_t limit = 0;
  if (!absl::SimpleAtoi(text, &limit)) {
    throw Error("--limit " + Quoted(text) + " is not a number of rows; give one such as 50, or 0 for all");
  }
  return limit == 0 ? std::nullopt : std::optional(limit);
}

std::optional<uint32_t> ParseNumber(const std::string& option, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  uint32_t number = 0;
  if (!absl::SimpleAtoi(*text, &number)) {
    throw Error(option + " " + Quoted(*text) + " is not a number; give one, counting from 0");
  }
  return number;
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

analysis::Profile Load(const ReportOptions& options) {
  const analysis::Scope scope{.rank = ParseNumber("--rank", options.rank),
                              .thread = ParseNumber("--thread", options.thread)};
  report::ProgressBar bar("Merging");
  return analysis::LoadProfile(options.profile, scope, bar.Listener());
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
  analysis::Profile profile = Load(options);
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);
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
  // CSV has no place to say so.
  if (options.format == "csv" && !profile.complete()) {
    std::cerr << "flip: warning: " << report::DescribeIncomplete(profile) << '\n';
  }
}

}  // namespace flip::cli
