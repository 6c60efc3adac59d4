#include "report/refinement_report.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "analysis/names.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/json_text.h"
#include "report/terminal.h"
#include "report/tool_filters.h"

namespace flip::report {
namespace {

constexpr size_t kColumns = 80;

double Share(uint64_t ns, const RefinementRound& round) {
  return static_cast<double>(ns) / static_cast<double>(std::max<uint64_t>(round.total_ns, 1));
}

std::string Seconds(uint64_t ns) {
  std::string text;
  AppendSeconds(text, ns);
  return text;
}

std::string PercentOrUnknown(std::optional<double> fraction) {
  return fraction ? FormatPercent(*fraction) : "unknown";
}

void WriteRow(const std::string& figures, const RoundFunction& function, std::ostream& out) {
  out << figures << AbbreviateName(Printable(analysis::BareName(function.name)), kColumns - figures.size())
      << '\n';
}

void WriteFunctionsJson(const std::vector<RoundFunction>& functions, const RefinementRound& round,
                        std::ostream& out) {
  out << '[';
  for (const RoundFunction& function : functions) {
    const analysis::Figures& figures = function.figures;
    const bool counted = figures.calls.kind != analysis::Calls::Kind::kUnknown;
    out << (&function == functions.data() ? "" : ",")                                             //
        << "\n    {\"name\": " << JsonString(function.name)                                       //
        << R"(, "symbol": )" << (function.symbol.empty() ? "null" : JsonString(function.symbol))  //
        << R"(, "calls": )" << (counted ? std::to_string(figures.calls.count) : "null")           //
        << R"(, "self_s": )" << Seconds(figures.self_ns)                                          //
        << R"(, "total_s": )" << Seconds(figures.total_ns)                                        //
        << R"(, "self_share": )" << JsonNumberOrNull(Share(figures.self_ns, round))               //
        << R"(, "time": ")" << BasisName(figures.time)                                            //
        << R"(", "imbalance": )" << JsonNumberOrNull(function.imbalance) << '}';
  }
  out << ']';
}

void WriteRoundJson(const RefinementRound& round, std::ostream& out) {
  out << "\n  {\"round\": " << round.number                                               //
      << R"(, "functions": )" << round.selected                                           //
      << R"(, "calls": )" << round.calls                                                  //
      << R"(, "wall_s": )" << Seconds(round.wall_ns)                                      //
      << R"(, "overhead": {"estimated": )" << JsonNumberOrNull(round.estimated_overhead)  //
      << R"(, "estimated_with_scorep": )" << JsonNumberOrNull(round.scorep_overhead)      //
      << R"(}, "warnings": )" << JsonStrings(round.warnings) << ",\n   \"hot_spots\": ";
  WriteFunctionsJson(round.hot_spots, round, out);
  if (round.imbalanced) {
    out << ",\n   \"imbalanced\": ";
    WriteFunctionsJson(*round.imbalanced, round, out);
  }
  out << '}';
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
  const FilterUse use = HowToUseFilter(analysis::selection::ToolKind::kScorep,
                                       std::filesystem::absolute(outcome.filter_path), {});
  out << "Wrote " << Printable(outcome.filter_path) << "\n\nNext, " << use.setting << ":\n  " << use.command
      << '\n';
}

void WriteOutcomeJson(const RefinementOutcome& outcome, std::ostream& out) {
  out << R"({"strategy": )" << JsonString(outcome.strategy)              //
      << R"(, "converged": )" << (outcome.converged ? "true" : "false")  //
      << ",\n \"rounds\": [";
  for (const RefinementRound& round : outcome.rounds) {
    if (round.number > 1) out << ',';
    WriteRoundJson(round, out);
  }
  out << "],\n \"selected\": " << JsonStrings(outcome.selected) << "}\n";
}

}  // namespace flip::report
