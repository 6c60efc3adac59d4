#include "cli/live/top_view.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>
#include <vector>

#include "base/lists.h"
#include "base/names/spellings.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/text/grid.h"
#include "report/text/marked_figures.h"
#include "report/text/terminal.h"

namespace flip::cli::live {
namespace {

using analysis::Basis;

std::string ShareCell(uint64_t ns, uint64_t total_ns, Basis basis) {
  if (ns == 0) return "";
  return report::ShareCell(std::min(ns, total_ns), total_ns) + report::MarkOf(basis);
}

std::string RateCell(const FunctionActivity& row) {
  if (!row.function.tier) return "";
  const bool is_rare = row.calls > 0 && row.calls_per_s < 10;
  return absl::StrCat(row.misses_calls ? "≥" : "", is_rare ? absl::StrFormat("%.1f", row.calls_per_s)
                                                           : FormatCount(std::llround(row.calls_per_s)));
}

std::string Heading(const Activity& activity, size_t columns) {
  const format::IntervalRecord& controller = activity.controller;
  // Beside a program that sleeps, any cost would look huge.
  const bool is_idle = controller.program_ns < 1'000'000;
  const std::string overhead = is_idle ? "unknown while idle"
                                       : report::FormatPercent(static_cast<double>(controller.flip_ns) /
                                                               static_cast<double>(controller.program_ns));
  std::string text;
  for (const std::string& line : {
           Printable(activity.command),
           absl::StrCat(report::FormatDuration(activity.wall_ns), " wall, ",
                        Counted(activity.threads, "thread", "threads"), " in ",
                        Counted(activity.processes, "process", "processes"), ", recording ",
                        absl::StrJoin(activity.recording, " or ")),
           absl::StrCat("Estimated overhead ", overhead, " (target ", absl::StrJoin(activity.targets, " or "),
                        ")"),
           absl::StrCat(FormatCount(controller.timed), " timed, ", FormatCount(controller.counted),
                        " counted, ", Counted(controller.promotions, "promotion", "promotions"), ", ",
                        Counted(controller.demotions, "demotion", "demotions")),
       }) {
    absl::StrAppend(&text, report::Abbreviate(line, columns), "\n");
  }
  return text;
}

using Row = std::pair<const Identity, FunctionActivity>;

std::vector<const Row*> TopRows(const Activity& activity, TopSort sort, size_t count) {
  std::vector<const Row*> rows = Transformed(activity.functions, [](const Row& row) { return &row; });
  std::ranges::stable_sort(rows, std::greater(), [&](const Row* row) {
    const FunctionActivity& sums = row->second;
    const uint64_t time_ns = sort == TopSort::kTotal ? sums.total_ns : sums.self_ns;
    return sort == TopSort::kCalls ? std::pair(sums.calls, time_ns) : std::pair(time_ns, sums.calls);
  });
  rows.resize(std::min(rows.size(), count));
  return rows;
}

}  // namespace

std::string TopView::NameOf(const Identity& identity, const analysis::Function& function) {
  if (identity.module_path.empty()) return function.name;
  std::string_view symbol = identity.symbol;
  if (symbol.empty()) {
    const std::string key = identity.module_path + identity.build_id;
    symbol = debug_files_.try_emplace(key, identity.module_path, identity.build_id)
                 .first->second.SymbolAt(identity.address);
  }
  return symbol.empty() ? function.name : ReportedName(symbol);
}

std::string TopView::Text(const Activity& activity, TopSort sort, size_t rows, size_t columns) {
  std::ostringstream out;
  out << Heading(activity, columns) << '\n';
  if (activity.functions.empty()) {
    out << "Nothing was recorded since the last view"
        << (activity.recording.contains("off") ? "; `flip ctl PID on` starts" : "") << '\n';
    return out.str();
  }
  report::Grid grid({"self ", "total ", "calls/s", "per call", "tier"}, "function");
  for (const Row* entry : TopRows(activity, sort, rows)) {
    const FunctionActivity* row = &entry->second;
    analysis::Function function = row->function;
    function.name = NameOf(entry->first, function);
    grid.Add({ShareCell(row->self_ns, activity.total_ns, function.figures.self_time),
              ShareCell(row->total_ns, activity.total_ns, function.figures.time), RateCell(*row),
              row->calls > 0 && row->total_ns > 0 ? report::FormatDuration(row->total_ns / row->calls) : "",
              function.tier ? report::TierName(*function.tier) : ""},
             report::ShortName::Of(function), report::RoleTag(function));
  }
  grid.Write(columns, out);
  out << '\n'
      << report::Abbreviate("Shares of all threads' time since the last view; ~ sampled, + partly sampled",
                            columns)
      << '\n';
  return out.str();
}

}  // namespace flip::cli::live
