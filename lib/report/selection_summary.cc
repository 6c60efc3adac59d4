#include "report/selection_summary.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <ostream>

#include "base/text.h"
#include "report/terminal.h"
#include "report/text.h"
#include "report/tool_filters.h"

namespace flip::report {
namespace {

using selection::Plan;
using selection::Standing;
using selection::Unit;

constexpr size_t kColumns = 80;
constexpr double kNotableStartupNs = 1e9;
constexpr size_t kNamesShown = 3;
constexpr double kMebibyte = 1 << 20;

std::string TargetText(const Plan& plan) {
  return plan.request.target ? FormatPercent(*plan.request.target) : "off";
}

std::string CoverageText(std::optional<double> coverage) {
  return coverage ? FormatPercent(*coverage) : "unknown";
}

size_t CountStanding(const Plan& plan, Standing standing) {
  return std::ranges::count(plan.model.units, standing, &Unit::standing);
}

size_t CountSelected(const Plan& plan) { return std::ranges::count(plan.choice.units, true); }

std::string DescribeUnselectable(const Plan& plan) {
  std::vector<std::string> parts;
  for (const auto& [standing, reason] :
       {std::pair(Standing::kUnnamed, "without a name (profile a binary that is not stripped)"),
        std::pair(Standing::kOff, "filtered out, so their calls are unknown"),
        std::pair(Standing::kLeftByJump, "whose exit a longjmp may skip, which would abort the tool"),
        std::pair(Standing::kUncounted, "whose calls, or a namesake's, are not all counted")}) {
    const size_t count = CountStanding(plan, standing);
    if (count > 0) parts.push_back(absl::StrCat(FormatCount(count), " ", reason));
  }
  return parts.empty() ? "" : "Some functions cannot be selected: " + absl::StrJoin(parts, "; ");
}

std::string DescribeRiskOfAbort(const Plan& plan) {
  for (selection::UnitId id = 0; id < plan.model.units.size(); ++id) {
    const Unit& unit = plan.model.units[id];
    if (!plan.choice.units[id] || unit.standing != Standing::kLeftByJump) continue;
    return "The tool may abort with this filter, since a longjmp may skip the exit of " + Quoted(unit.name);
  }
  return "";
}

std::string DescribeEmptiness(const Plan& plan) {
  if (CountSelected(plan) > 0) return "";
  if (plan.request.min_duration_ns && !plan.durations_ns.empty()) {
    const std::optional<uint64_t> longest = std::ranges::max(plan.durations_ns);
    if (longest && longest < plan.request.min_duration_ns) {
      return "The filter excludes every function: the longest calls take " + FormatDuration(*longest) +
             " on average; lower --min-duration";
    }
  }
  if (plan.request.choice_is_given()) return "The filter excludes every function";
  const bool drops = !plan.request.drop.patterns.empty() || !plan.request.drop.queries.empty();
  if (drops) return "The filter excludes every function; drop fewer, add --allow-gaps or raise --target";
  return absl::StrCat("The filter excludes every function: ",
                      !plan.prediction.all.coverage ? "the run was too short to sample; profile a longer one"
                      : CountStanding(plan, Standing::kCandidate) == 0
                          ? "none can be selected"
                          : "none with time fits the target together with its callers; raise --target");
}

std::string DescribeMissedTarget(const Plan& plan) {
  const selection::OverheadParts& overhead = plan.prediction.all.overhead;
  if (plan.reachable()) {
    const bool exceeds =
        plan.request.choice_is_given() && plan.request.target && overhead.total() > *plan.request.target;
    return exceeds ? "This filter exceeds the target of " + TargetText(plan) : "";
  }
  std::string text = absl::StrCat("The target of ", TargetText(plan),
                                  " is out of reach: the least overhead with any filter is ",
                                  FormatPercent(plan.least_overhead));
  const selection::OverheadParts empty =
      selection::Predict(plan.model, {selection::UnitSet(plan.model.units.size()), std::nullopt})
          .all.overhead;
  if (empty.total() <= *plan.request.target) return text + ", because of the functions to keep; keep fewer";
  if (empty.startup >= empty.filtered) {
    return absl::StrCat(text, ", since the tool's start-up takes ", FormatPercent(empty.startup),
                        " of so short a run; profile a longer one");
  }
  return absl::StrCat(text, ", since the hooks of calls that the filter excludes would add ",
                      FormatPercent(empty.filtered),
                      ". With GCC, a compile-time filter removes them: use --tool scorep-compile");
}

// On Lua they cost two and a half times what a calibration finds, and on LAMMPS less than it.
std::string DescribeDenseHooks(const Plan& plan) {
  constexpr double kNotableShare = 0.05;
  const double filtered = plan.prediction.all.overhead.filtered;
  if (!plan.model.tool.costs.before_inlining || filtered < kNotableShare) return "";
  return absl::StrCat(
      "Hooks in so many small functions also keep GCC from inlining, so the ", FormatPercent(filtered),
      " for filtered calls may turn out more than twice that; --tool scorep-compile removes them");
}

// What a bare --cost-ns leaves out of the prediction, where it matters.
void WarnOfOtherCosts(const Plan& plan, std::vector<std::string>& warnings) {
  if (!plan.model.tool.counts_only_recorded_visits() || !plan.model.tool.filters_at_run_time()) return;
  const analysis::ToolCosts typical;
  const selection::Run& run = plan.model.runs[plan.prediction.worst_run];
  const uint64_t calls = plan.prediction.runs[plan.prediction.worst_run].filtered_visits;
  const double filtering = typical.filtered_ns * static_cast<double>(calls) / run.loads.front().time_ns;
  if (plan.request.target && filtering > *plan.request.target) {
    warnings.push_back(absl::StrCat("With Clang's hooks, the ", Counted(calls, "call", "calls"),
                                    " that the filter excludes would add an estimated ",
                                    FormatPercent(filtering),
                                    " to the prediction; with GCC, --tool scorep-compile removes them"));
  }
  const double startup_ns =
      typical.rule_ns * run.startup_functions * static_cast<double>(plan.prediction.rules);
  if (startup_ns >= kNotableStartupNs) {
    warnings.push_back(absl::StrCat("Score-P will take an estimated ", std::round(startup_ns / 1e9),
                                    " s to apply these rules at start-up, which the prediction leaves out"));
  }
}

std::string DescribeInlining(const Plan& plan, const selection::Workload& workload) {
  if (!plan.model.tool.costs.before_inlining || workload.survey) return "";
  std::vector<const Unit*> doubtful;
  for (const Unit& unit : plan.model.units) {
    if (unit.doubtful > 0) doubtful.push_back(&unit);
  }
  std::ranges::stable_sort(doubtful, std::greater(), &Unit::value);
  std::string text = "The tool instruments before inlining, so it sees calls that the profile lacks. ";
  if (!doubtful.empty()) {
    absl::StrAppend(&text, Counted(doubtful.size(), "function", "functions"),
                    " with inlined copies got the highest plausible count, such as ");
    doubtful.resize(std::min(doubtful.size(), kNamesShown));
    for (const Unit* unit : doubtful)
      absl::StrAppend(&text, Quoted(unit->name), unit == doubtful.back() ? ". " : ", ");
  }
  return text + "For exact counts, add --survey with a profile of a build by flip cc --survey";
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

std::string DescribeCosts(const selection::Tool& tool) {
  std::string text = absl::StrFormat("Costs: %.4g ns a call", tool.costs.visit_ns);
  if (tool.counts_only_recorded_visits()) return text + ", from --cost-ns, and nothing else";
  if (tool.calibration.empty()) {
    absl::StrAppend(&text, ", the default",
                    !tool.filters_at_run_time()  ? ""
                    : tool.costs.before_inlining ? " for the GCC plug-in"
                                                 : " for Clang's hooks");
  } else {
    absl::StrAppend(&text, tool.visit_cost_is_given ? ", from --cost-ns, and the rest" : ",", " measured in ",
                    tool.calibration);
  }
  if (tool.filters_at_run_time())
    absl::StrAppendFormat(&text, "; %.3g ns a filtered one", tool.costs.filtered_ns);
  return tool.calibration.empty() && tool.is_scorep() ? text + "; flip calibrate measures yours" : text;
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
  paragraph(DescribeCosts(plan.model.tool));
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
  if (!plan.model.tool.is_scorep()) return;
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
  return HowToUseFilter(summary.plan.model.tool.kind,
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
  return absl::StrCat(text, "at ", plan.model.tool.costs.visit_ns, " ns a call, predicted overhead ",
                      FormatPercent(plan.prediction.all.overhead.total()), ", coverage ",
                      CoverageText(plan.prediction.all.coverage));
}

std::vector<std::string> SelectionSummary::Warnings() const {
  std::vector<std::string> warnings = plan.warnings;
  for (const selection::Workload& workload : workloads) {
    for (const selection::Recording* recording :
         {&workload.run, workload.survey ? &*workload.survey : nullptr}) {
      if (recording == nullptr || recording->profile.complete()) continue;
      const bool is_alone = workloads.size() == 1 && !workload.survey;
      warnings.push_back(absl::StrCat(is_alone ? "" : recording->path + ": ",
                                      DescribeIncomplete(recording->profile),
                                      ". The filter fits only the part that was recorded"));
    }
  }
  warnings.push_back(DescribeEmptiness(plan));
  warnings.push_back(DescribeRiskOfAbort(plan));
  warnings.push_back(DescribeDenseHooks(plan));
  if (!workloads.empty()) {
    warnings.push_back(DescribeUnselectable(plan));
    warnings.push_back(DescribeInlining(plan, workloads.front()));
    WarnOfOtherCosts(plan, warnings);
    warnings.push_back(DescribeMissedTarget(plan));
  }
  std::erase(warnings, "");
  return warnings;
}

std::string SelectionSummary::Command() const { return UseOf(*this).command; }

void SelectionSummary::WriteCurve(std::ostream& out) const {
  WritePoints(plan, out);
  out << Wrap(Printable(DescribeCosts(plan.model.tool)), kColumns);
}

void SelectionSummary::WriteText(std::ostream& out) const {
  const size_t recordable = std::ranges::count_if(plan.model.units, &Unit::can_be_recorded);
  out << (plan.request.filter.empty() ? "Selected " : "The filter lets in ")
      << FormatCount(CountSelected(plan)) << " of " << Counted(recordable, "function", "functions");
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
  const bool needs_launcher = plan.model.tool.kind == selection::ToolKind::kFlip && !workloads.empty() &&
                              workloads.front().run.profile.Leader().rank;
  out << (filter_path.empty() && plan.request.filter.empty() ? "\nNext, add -o FILE. Then, " : "\nNext, ")
      << use.setting << (needs_launcher ? ", behind your MPI launcher" : "") << ":\n  " << use.command
      << '\n';
}

}  // namespace flip::report
