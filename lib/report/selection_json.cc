// The summary of `flip select --format json`.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ostream>
#include <set>
#include <utility>

#include "report/json_text.h"
#include "report/selection_summary.h"

namespace flip::report {
namespace {

using selection::Plan;
using Fields = std::vector<std::pair<const char*, std::string>>;

std::string Object(const Fields& fields, const char* separator = ", ") {
  std::string text;
  for (const auto& [name, value] : fields)
    absl::StrAppend(&text, text.empty() ? "{" : separator, "\"", name, "\": ", value);
  return text + "}";
}

std::string Array(const std::vector<std::string>& values) {
  return "[" + absl::StrJoin(values, ",\n  ") + "]";
}

std::string Worst(const Plan& plan) {
  const auto& thread = plan.prediction.all.worst;
  return Object({{"profile", JsonString(plan.model.runs[plan.prediction.worst_run].path)},
                 {"rank", thread ? absl::StrCat(thread->rank) : "null"},
                 {"thread", thread ? absl::StrCat(thread->number) : "null"}});
}

// All null without a profile.
Fields PredictedFields(const Plan& plan) {
  const selection::RunPrediction& all = plan.prediction.all;
  const bool is_known = !plan.model.runs.empty();
  const bool is_scorep = plan.model.tool.is_scorep();
  std::optional<double> gap;
  if (plan.upper_bound) gap = *plan.upper_bound > 0 ? 1 - all.coverage.value_or(0) / *plan.upper_bound : 0;
  Fields fields = {
      {"predicted_overhead", JsonNumberOrNull(all.overhead.total())},
      {"coverage", JsonNumberOrNull(all.coverage)},
      {"upper_bound", JsonNumberOrNull(plan.upper_bound)},
      {"gap", JsonNumberOrNull(gap)},
      {"overhead_parts", Object({{"recorded", JsonNumberOrNull(all.overhead.recorded)},
                                 {"filtered", JsonNumberOrNull(all.overhead.filtered)},
                                 {"startup", JsonNumberOrNull(all.overhead.startup)}})},
      {"worst", is_known ? Worst(plan) : ""},
      {"least_overhead", JsonNumberOrNull(plan.least_overhead)},
      {"reachable", JsonBoolean(plan.reachable())},
      {"calls", absl::StrCat(all.visits)},
      {"visits", absl::StrCat(all.visits)},
      {"filtered_visits", absl::StrCat(all.filtered_visits)},
      {"gaps", absl::StrCat(plan.gaps)},
      {"coverage_with_gaps", JsonNumberOrNull(plan.coverage_with_gaps)},
      {"trace_bytes", is_scorep ? absl::StrCat(all.trace_bytes) : "null"},
      {"scorep_total_memory", is_scorep ? absl::StrCat(all.memory_bytes) : "null"},
  };
  for (auto& [name, value] : fields) value = is_known ? value : "null";
  return fields;
}

std::string Profiles(const Plan& plan) {
  std::vector<std::string> rows;
  for (size_t index = 0; index < plan.model.runs.size(); ++index) {
    const selection::RunPrediction& run = plan.prediction.runs[index];
    rows.push_back(Object({{"path", JsonString(plan.model.runs[index].path)},
                           {"predicted_overhead", JsonNumberOrNull(run.overhead.total())},
                           {"coverage", JsonNumberOrNull(run.coverage)},
                           {"visits", absl::StrCat(run.visits)}}));
  }
  return Array(rows);
}

std::string Explanations(const Plan& plan) {
  std::vector<std::string> rows;
  for (const selection::Explanation& explanation : plan.explanations) {
    const selection::Unit& unit = plan.model.units[explanation.unit];
    const bool can_be_added = explanation.addition && !plan.model.runs.empty();
    rows.push_back(
        Object({{"name", JsonString(unit.name)},
                {"symbols", JsonStrings(unit.symbols)},
                {"selected", JsonBoolean(explanation.selected)},
                {"reason", JsonString(Describe(plan, explanation))},
                {"overhead_if_added",
                 can_be_added ? JsonNumberOrNull(explanation.addition->prediction.overhead.total()) : "null"},
                {"coverage_if_added",
                 can_be_added ? JsonNumberOrNull(explanation.addition->prediction.coverage) : "null"}}));
  }
  return Array(rows);
}

std::string Curve(const Plan& plan) {
  std::vector<std::string> rows;
  rows.reserve(plan.curve.size());
  for (const selection::CurvePoint& point : plan.curve) {
    rows.push_back(Object({{"target", JsonNumberOrNull(point.target)},
                           {"predicted_overhead", JsonNumberOrNull(point.overhead)},
                           {"coverage", JsonNumberOrNull(point.coverage)},
                           {"functions", absl::StrCat(point.functions)}}));
  }
  return Array(rows);
}

}  // namespace

void SelectionSummary::WriteJson(std::ostream& out) const {
  std::set<std::string> selected;
  std::set<std::string> estimated;
  for (selection::UnitId id = 0; id < plan.model.units.size(); ++id) {
    const selection::Unit& unit = plan.model.units[id];
    if (plan.choice.units[id]) selected.insert(unit.symbols.begin(), unit.symbols.end());
    if (unit.doubtful > 0) estimated.insert(unit.symbols.begin(), unit.symbols.end());
  }
  const selection::Tool& tool = plan.model.tool;
  const bool complete = std::ranges::all_of(workloads, [](const selection::Workload& workload) {
    return workload.run.profile.complete() && (!workload.survey || workload.survey->profile.complete());
  });
  const char* unmeasured = tool.visit_cost_is_given ? "--cost-ns" : "default";
  const Fields others = {
      {"target", JsonNumberOrNull(plan.request.target)},
      {"min_duration_s", plan.request.min_duration_ns
                             ? JsonNumberOrNull(static_cast<double>(*plan.request.min_duration_ns) / 1e9)
                             : "null"},
      {"tool", JsonString(selection::ToolNames()[static_cast<size_t>(tool.kind)])},
      {"cost_ns", JsonNumberOrNull(tool.costs.visit_ns)},
      {"costs_from", JsonString(tool.calibration.empty() ? unmeasured : tool.calibration)},
      {"rules", absl::StrCat(plan.prediction.rules)},
      {"complete", JsonBoolean(complete)},
      {"command", JsonString(Command())},
      {"profiles", Profiles(plan)},
      {"why", Explanations(plan)},
      {"curve", Curve(plan)},
      {"warnings", JsonStrings(Warnings())},
      {"estimated", JsonStrings({estimated.begin(), estimated.end()})},
      {"selected", JsonStrings({selected.begin(), selected.end()})},
  };
  Fields fields = PredictedFields(plan);
  fields.insert(fields.end(), others.begin(), others.end());
  out << Object(fields, ",\n ") << '\n';
}

}  // namespace flip::report
