// flip report --ranks: each function over the ranks, and then each rank.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "analysis/ranks/balance.h"
#include "report/fields.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::Calls;
using analysis::FunctionId;
using analysis::RankFigures;
using analysis::Spread;

std::vector<std::string> SpreadCells(TextPage& page, FunctionId id, bool& has_doubts) {
  const analysis::Job& job = page.profile.job;
  const analysis::Spreads& spreads = job.spreads[id];
  const analysis::Figures& figures = page.profile.functions[id].figures;
  const bool by_calls = page.view.sort == Sort::kCalls;
  const bool by_total = page.view.sort == Sort::kTotal;
  const Spread& spread = by_calls ? spreads.calls : by_total ? spreads.total_ns : spreads.self_ns;
  const auto cell = [&](uint64_t value) {
    if (by_calls) return page.table.CallsCell({value, figures.calls.kind}) + " ";
    return page.table.TimeCell(value, by_total ? figures.time : figures.self_time);
  };
  const bool some_never_ran =
      figures.calls.kind == Calls::Kind::kExact && spreads.calls.min == 0 && spread.min == 0;
  std::string imbalance = ImbalanceCell(spread, job);
  const uint64_t error_ns = by_total ? figures.total_error_ns : figures.self_error_ns;
  if (!by_calls && error_ns > 0 && !imbalance.empty() && !analysis::ExceedsError(spread, error_ns, job)) {
    imbalance = "(" + imbalance + ")";
    has_doubts = true;
  }
  return {some_never_ran ? "0 " : cell(spread.min), cell(analysis::Mean(spread, job)), cell(spread.max),
          imbalance, spread.max > 0 ? absl::StrCat(spread.max_rank) : ""};
}

void WriteSpreads(TextPage& page) {
  const std::vector<FunctionId> rows = FlatRows(page.profile, page.view);
  bool has_doubts = false;
  Grid grid({"min ", "mean ", "max ", "imbalance", "on rank"}, "function");
  for (const FunctionId id : std::span(rows).first(page.Shown(rows.size()))) {
    const analysis::Function& function = page.profile.functions[id];
    grid.Add(SpreadCells(page, id, has_doubts), ShortName::Of(function), RoleTag(function));
  }
  const std::string figure = page.view.sort == Sort::kCalls   ? "Calls"
                             : page.view.sort == Sort::kTotal ? "Total time"
                                                              : "Self time";
  page.Section(figure + " per rank", grid, rows.size());
  if (has_doubts) page.Paragraph("An imbalance in parentheses lies within the error of sampling.");
  if (rows.empty() && !page.view.match.empty())
    page.Paragraph("Nothing here matches '" + page.view.match + "'.");
}

std::string OrUnknown(std::optional<uint64_t> value, std::string (*format)(uint64_t)) {
  return value ? format(*value) : "n/a";
}

void WriteEachRank(const TextPage& page) {
  std::vector<RankFigures> ranks = analysis::FiguresByRank(page.profile);
  std::ranges::stable_sort(ranks, std::greater(), &RankFigures::busy_ns);
  Grid grid({"rank", "outside MPI", "in MPI", "wall", "memory", "sent"}, "host");
  for (const RankFigures& rank : std::span(ranks).first(page.Shown(ranks.size()))) {
    const analysis::Process& process = *rank.process;
    grid.Add({absl::StrCat(rank.rank->number), OrUnknown(rank.outside_mpi_ns, FormatDuration),
              OrUnknown(rank.mpi_ns, FormatDuration), FormatDuration(process.wall_ns),
              OrUnknown(process.max_resident_bytes, FormatBytes), OrUnknown(rank.bytes_sent, FormatBytes)},
             ShortName::OfText(process.host), process.complete() ? "" : "(" + EndingName(process) + ")");
  }
  page.Section(page.profile.job.is_comparable ? "Ranks, slowest first" : "Ranks", grid, ranks.size());
}

}  // namespace

void WriteRanks(TextPage& page) {
  if (page.profile.job.ranks.empty()) return;
  WriteSpreads(page);
  WriteEachRank(page);
}

}  // namespace flip::report
