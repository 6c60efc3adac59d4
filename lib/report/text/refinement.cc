#include "report/text/refinement.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "analysis/run/names/lookup.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/filters/profiler_filters.h"
#include "report/json/writer.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

constexpr size_t kColumns = 80;

double Share(uint64_t ns, const RefinementRound& round) {
  return static_cast<double>(ns) / static_cast<double>(std::max<uint64_t>(round.total_ns, 1));
}

double InSeconds(uint64_t ns) { return static_cast<double>(ns) / 1e9; }

std::string PercentOrUnknown(std::optional<double> fraction) {
  return fraction ? FormatPercent(*fraction) : "unknown";
}

void WriteRow(const std::string& figures, const RoundFunction& function, std::ostream& out) {
  out << figures << AbbreviateName(Printable(analysis::BareName(function.name)), kColumns - figures.size())
      << '\n';
}

void WriteFunctions(const std::vector<RoundFunction>& functions, const RefinementRound& round,
                    JsonWriter& json) {
  json.List(functions, [&](const RoundFunction& function) {
    const analysis::Figures& figures = function.figures;
    const bool counted = figures.calls.kind != analysis::Calls::Kind::kUnknown;
    json.Object({{"name", function.name},
                 {"symbol", NullIfEmpty(function.symbol)},
                 {"calls", NullUnless(counted, figures.calls.count)},
                 {"self_s", InSeconds(figures.self_ns)},
                 {"total_s", InSeconds(figures.total_ns)},
                 {"self_share", Share(figures.self_ns, round)},
                 {"time", BasisName(figures.time)},
                 {"imbalance", function.imbalance}});
  });
}

void WriteRound(const RefinementRound& round, JsonWriter& json) {
  json.BeginObject().Add({{"round", round.number}, {"functions", round.selected}, {"calls", round.calls}});
  json.Add("wall_s", InSeconds(round.wall_ns)).Key("overhead");
  json.Object({{"estimated", round.estimated_overhead}, {"estimated_with_scorep", round.scorep_overhead}});
  json.Add("warnings", round.warnings);
  WriteFunctions(round.hot_spots, round, json.Key("hot_spots"));
  if (round.imbalanced) WriteFunctions(*round.imbalanced, round, json.Key("imbalanced"));
  json.End();
}

}  // namespace

void WriteRoundText(const RefinementRound& round, std::ostream& out) {
  out << "Round " << round.number << ": " << Counted(round.selected, "function", "functions") << ", "
      << Counted(round.calls, "call", "calls") << ", " << FormatDuration(round.wall_ns) << " wall\n"
      << "  Estimated overhead: " << PercentOrUnknown(round.estimated_overhead) << " with FLIP, "
      << PercentOrUnknown(round.scorep_overhead) << " with Score-P\n";
  for (const RoundFunction& function : round.hot_spots) {
    WriteRow(
        absl::StrFormat("  %5.1f%% self  %5.1f%% total  %-8s  ", 100 * Share(function.figures.self_ns, round),
                        100 * Share(function.figures.total_ns, round), BasisName(function.figures.time)),
        function, out);
  }
  if (round.imbalanced) {
    for (const RoundFunction& function : *round.imbalanced) {
      WriteRow(absl::StrFormat("  %11.2f  imbalance     %-8s  ", *function.imbalance,
                               BasisName(function.figures.time)),
               function, out);
    }
    if (round.imbalanced->empty()) out << "  None of the selected functions is out of balance\n";
  }
  for (const std::string& warning : round.warnings) out << Wrap("Warning: " + Printable(warning), kColumns);
  out << '\n' << std::flush;
}

void WriteOutcomeText(const RefinementOutcome& outcome, std::ostream& out) {
  out << (outcome.converged ? "Reached a fixed point after " : "Stopped short of a fixed point after ")
      << Counted(outcome.rounds.size(), "round", "rounds") << ", with "
      << Counted(outcome.rounds.back().selected, "function", "functions")
      << (outcome.converged ? "\n" : "; raise --rounds\n");
  if (outcome.filter_path.empty()) return;
  const FilterUse use = HowToUseFilter(analysis::selection::ProfilerKind::kScorep,
                                       std::filesystem::absolute(outcome.filter_path), {});
  out << "Wrote " << Printable(outcome.filter_path) << "\n\nNext, " << use.setting << ":\n  " << use.command
      << '\n';
}

void WriteOutcomeJson(const RefinementOutcome& outcome, std::ostream& out) {
  JsonWriter json(out, {.indent = 1});
  json.BeginObject().Add({{"strategy", outcome.strategy}, {"converged", outcome.converged}});
  json.Key("rounds").List(outcome.rounds, [&](const RefinementRound& round) { WriteRound(round, json); });
  json.Add("selected", outcome.selected).End();
}

}  // namespace flip::report
