// Where a filter of `flip select` falls short, or its prediction may.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/filters/selection_summary.h"
#include "report/incomplete.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using selection::Plan;
using selection::Standing;
using selection::Unit;

constexpr double kNotableStartupNs = 1e9;
constexpr size_t kNamesShown = 3;

size_t CountStanding(const Plan& plan, Standing standing) {
  return std::ranges::count(plan.model.units, standing, &Unit::standing);
}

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
  if (std::ranges::count(plan.choice.units, true) > 0) return "";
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
    return exceeds ? "This filter exceeds the target of " + FormatPercent(*plan.request.target) : "";
  }
  std::string text = absl::StrCat("The target of ", FormatPercent(*plan.request.target),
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

// On Lua such hooks cost two and a half times what a calibration finds, and on LAMMPS less than it.
std::string DescribeDenseHooks(const Plan& plan) {
  constexpr double kNotableShare = 0.05;
  const double filtered = plan.prediction.all.overhead.filtered;
  if (!plan.model.profiler.costs.before_inlining || filtered < kNotableShare) return "";
  return absl::StrCat(
      "Hooks in so many small functions also keep GCC from inlining, so the ", FormatPercent(filtered),
      " for filtered calls may turn out more than twice that; --tool scorep-compile removes them");
}

// What a bare --cost-ns leaves out of the prediction, where it matters.
void WarnOfOtherCosts(const Plan& plan, std::vector<std::string>& warnings) {
  if (!plan.model.profiler.counts_only_recorded_visits() || !plan.model.profiler.filters_at_run_time())
    return;
  const analysis::ProfilerCosts typical;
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
  if (!plan.model.profiler.costs.before_inlining || workload.survey) return "";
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

}  // namespace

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

}  // namespace flip::report
