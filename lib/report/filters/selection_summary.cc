#include "report/filters/selection_summary.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <ostream>

#include "base/text.h"
#include "report/filters/profiler_filters.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using selection::Plan;
using selection::Unit;

constexpr size_t kColumns = 80;
constexpr double kMebibyte = 1 << 20;

std::string TargetText(const Plan& plan) {
  return plan.request.target ? FormatPercent(*plan.request.target) : "off";
}

std::string CoverageText(std::optional<double> coverage) {
  return coverage ? FormatPercent(*coverage) : "unknown";
}

std::string DescribeWorst(const Plan& plan) {
  std::string text;
  if (const auto& thread = plan.prediction.all.worst) {
    const std::vector<selection::Load>& loads = plan.model.runs[plan.prediction.worst_run].loads;
    const bool has_ranks = std::ranges::any_of(
        loads, [](const selection::Load& load) { return load.thread && load.thread->rank > 0; });
    absl::StrAppend(&text, " on thread ", thread->number,
                    has_ranks ? absl::StrCat(" of rank ", thread->rank) : "");
  }
  if (plan.model.runs.size() > 1)
    absl::StrAppend(&text, " in ", plan.model.runs[plan.prediction.worst_run].path);
  return text.empty() ? text : text + ", where it is highest";
}

std::string DescribeCosts(const selection::Profiler& profiler) {
  std::string text = absl::StrFormat("Costs: %.4g ns a call", profiler.costs.visit_ns);
  if (profiler.counts_only_recorded_visits()) return text + ", from --cost-ns, and nothing else";
  if (profiler.calibration.empty()) {
    absl::StrAppend(&text, ", the default",
                    !profiler.filters_at_run_time()  ? ""
                    : profiler.costs.before_inlining ? " for the GCC plug-in"
                                                     : " for Clang's hooks");
  } else {
    absl::StrAppend(&text, profiler.visit_cost_is_given ? ", from --cost-ns, and the rest" : ",",
                    " measured in ", profiler.calibration);
  }
  if (profiler.filters_at_run_time())
    absl::StrAppendFormat(&text, "; %.3g ns a filtered one", profiler.costs.filtered_ns);
  return profiler.calibration.empty() && profiler.is_scorep() ? text + "; flip calibrate measures yours"
                                                              : text;
}

void WritePrediction(const Plan& plan, std::ostream& out) {
  const auto paragraph = [&](const std::string& text) { out << Wrap(Printable(text), kColumns); };
  const selection::RunPrediction& all = plan.prediction.all;
  const bool shows_target = plan.request.target || !plan.request.choice_is_given();
  paragraph(absl::StrCat(
      "Predicted overhead: ", FormatPercent(all.overhead.total()),
      shows_target ? absl::StrCat(" (target ", TargetText(plan), plan.reachable() ? ")" : ", out of reach)")
                   : "",
      DescribeWorst(plan)));
  if (all.overhead.filtered > 0 || all.overhead.startup > 0) {
    out << "  " << FormatPercent(all.overhead.recorded) << " for recorded calls, "
        << FormatPercent(all.overhead.filtered) << " for filtered ones, "
        << FormatPercent(all.overhead.startup) << " for start-up\n";
  }
  paragraph(DescribeCosts(plan.model.profiler));
  paragraph(!all.coverage ? "Coverage: unknown"
                          : absl::StrCat("Coverage: ", FormatPercent(*all.coverage),
                                         " of the self time; the best possible is at most ",
                                         CoverageText(plan.upper_bound)));
  for (size_t run = 0; plan.model.runs.size() > 1 && run < plan.model.runs.size(); ++run) {
    const selection::RunPrediction& one = plan.prediction.runs[run];
    out << "  " << Printable(plan.model.runs[run].path) << ": overhead "
        << FormatPercent(one.overhead.total()) << ", coverage " << CoverageText(one.coverage) << '\n';
  }
  if (plan.coverage_with_gaps) {
    paragraph("With --allow-gaps, which leaves out costly callers, coverage would be " +
              FormatPercent(*plan.coverage_with_gaps));
  }
  if (plan.gaps > 0)
    paragraph("Gaps: a caller is left out above " + Counted(plan.gaps, "function", "functions"));
  if (!plan.model.profiler.is_scorep()) return;
  paragraph(absl::StrFormat("A trace would take an estimated %s, with SCOREP_TOTAL_MEMORY=%.0fM",
                            FormatBytes(all.trace_bytes),
                            std::ceil(static_cast<double>(all.memory_bytes) / kMebibyte)));
}

void WriteDurations(const Plan& plan, std::ostream& out) {
  constexpr size_t kRowsShown = 20;
  constexpr absl::string_view kRow = "%10s %10s  %s\n";
  std::vector<selection::UnitId> ids;
  for (selection::UnitId id = 0; id < plan.durations_ns.size(); ++id) {
    if (plan.choice.units[id] && plan.durations_ns[id]) ids.push_back(id);
  }
  if (ids.empty()) return;
  std::ranges::stable_sort(ids, std::greater(), [&](selection::UnitId id) { return plan.durations_ns[id]; });
  out << absl::StrFormat(kRow, "mean time", "calls", "function");
  for (const selection::UnitId id : std::span(ids).first(std::min(ids.size(), kRowsShown))) {
    const Unit& unit = plan.model.units[id];
    out << absl::StrFormat(kRow, FormatDuration(*plan.durations_ns[id]), FormatCount(unit.calls),
                           Printable(unit.name));
  }
  if (ids.size() > kRowsShown) out << "and " << FormatCount(ids.size() - kRowsShown) << " more\n";
}

void WritePoints(const Plan& plan, std::ostream& out) {
  constexpr absl::string_view kRow = "%8s %9s %9s %10s\n";
  out << absl::StrFormat(kRow, "target", "overhead", "coverage", "functions");
  for (const selection::CurvePoint& point : plan.curve) {
    out << absl::StrFormat(kRow, FormatPercent(point.target), FormatPercent(point.overhead),
                           CoverageText(point.coverage), FormatCount(point.functions));
  }
  out << "The least overhead with any filter is " << FormatPercent(plan.least_overhead) << '\n';
}

FilterUse UseOf(const SelectionSummary& summary) {
  const std::string& path =
      summary.plan.request.filter.empty() ? summary.filter_path : summary.plan.request.filter;
  // Job scripts and builds often change directory.
  return HowToUseFilter(summary.plan.model.profiler.kind,
                        path.empty() ? "FILE" : std::filesystem::absolute(path).string(),
                        summary.workloads.empty() ? std::vector<std::string>{}
                                                  : summary.workloads.front().run.profile.Leader().command);
}

}  // namespace

std::string SelectionSummary::OneLine() const {
  std::string text = "From flip select: ";
  if (plan.request.strategy != selection::Strategy::kBest) {
    absl::StrAppend(&text, "strategy ",
                    selection::StrategyNames()[static_cast<size_t>(plan.request.strategy)], ", ");
  }
  if (const auto least = plan.request.min_duration_ns)
    absl::StrAppend(&text, "calls of ", FormatDuration(*least), " or more, ");
  if (workloads.empty()) return text + "without a profile";
  if (plan.request.target || !plan.request.choice_is_given())
    absl::StrAppend(&text, "target ", TargetText(plan), " ");
  return absl::StrCat(text, "at ", plan.model.profiler.costs.visit_ns, " ns a call, predicted overhead ",
                      FormatPercent(plan.prediction.all.overhead.total()), ", coverage ",
                      CoverageText(plan.prediction.all.coverage));
}

std::string SelectionSummary::Command() const { return UseOf(*this).command; }

void SelectionSummary::WriteFilter(std::ostream& out) const {
  WriteProfilerFilter(plan.model, plan.choice.units, OneLine(), out);
}

void SelectionSummary::WriteText(std::ostream& out) const {
  if (plan.request.only_curve) {
    WritePoints(plan, out);
    out << Wrap(Printable(DescribeCosts(plan.model.profiler)), kColumns);
    return;
  }
  const size_t recordable = std::ranges::count_if(plan.model.units, &Unit::can_be_recorded);
  out << (plan.request.filter.empty() ? "Selected " : "The filter lets in ")
      << FormatCount(std::ranges::count(plan.choice.units, true)) << " of "
      << Counted(recordable, "function", "functions");
  if (workloads.empty()) {
    out << "\nOverhead and coverage are unknown without a profile\n";
  } else {
    out << ", with " << Counted(plan.prediction.all.visits, "call", "calls") << '\n';
    WriteDurations(plan, out);
    WritePrediction(plan, out);
  }
  if (!filter_path.empty()) out << "Wrote " << Printable(filter_path) << '\n';
  for (const selection::Explanation& explanation : plan.explanations) {
    out << '\n' << Wrap(Printable(Describe(plan, explanation)), kColumns);
  }
  if (!plan.curve.empty()) WritePoints(plan, out << '\n');
  const FilterUse use = UseOf(*this);
  const bool needs_launcher = plan.model.profiler.kind == selection::ProfilerKind::kFlip &&
                              !workloads.empty() && workloads.front().run.profile.Leader().rank;
  out << (filter_path.empty() && plan.request.filter.empty() ? "\nNext, add -o FILE. Then, " : "\nNext, ")
      << use.setting << (needs_launcher ? ", behind your MPI launcher" : "") << ":\n  " << use.command
      << '\n';
}

}  // namespace flip::report
