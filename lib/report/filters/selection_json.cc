// The summary of `flip select --format json`.

#include <algorithm>
#include <set>

#include "report/filters/selection_summary.h"
#include "report/json/json_document.h"

namespace flip::report {
namespace {

using selection::Plan;

JsonDocument Worst(const Plan& plan) {
  if (plan.model.runs.empty()) return {};
  const auto& thread = plan.prediction.all.worst;
  return {{"profile", plan.model.runs[plan.prediction.worst_run].path},
          {"rank", thread ? JsonDocument(thread->rank) : nullptr},
          {"thread", thread ? JsonDocument(thread->number) : nullptr}};
}

// All null without a profile.
JsonDocument PredictedFields(const Plan& plan) {
  const selection::RunPrediction& all = plan.prediction.all;
  const bool is_scorep = plan.model.tool.is_scorep();
  std::optional<double> gap;
  if (plan.upper_bound) gap = *plan.upper_bound > 0 ? 1 - all.coverage.value_or(0) / *plan.upper_bound : 0;
  JsonDocument fields = {
      {"predicted_overhead", all.overhead.total()},
      {"coverage", OrNull(all.coverage)},
      {"upper_bound", OrNull(plan.upper_bound)},
      {"gap", OrNull(gap)},
      {"overhead_parts",
       {{"recorded", all.overhead.recorded},
        {"filtered", all.overhead.filtered},
        {"startup", all.overhead.startup}}},
      {"worst", Worst(plan)},
      {"least_overhead", plan.least_overhead},
      {"reachable", plan.reachable()},
      {"calls", all.visits},
      {"visits", all.visits},
      {"filtered_visits", all.filtered_visits},
      {"gaps", plan.gaps},
      {"coverage_with_gaps", OrNull(plan.coverage_with_gaps)},
      {"trace_bytes", is_scorep ? JsonDocument(all.trace_bytes) : nullptr},
      {"scorep_total_memory", is_scorep ? JsonDocument(all.memory_bytes) : nullptr},
  };
  if (plan.model.runs.empty()) std::fill(fields.begin(), fields.end(), nullptr);
  return fields;
}

JsonDocument Profiles(const Plan& plan) {
  JsonDocument rows = JsonDocument::array();
  for (size_t index = 0; index < plan.model.runs.size(); ++index) {
    const selection::RunPrediction& run = plan.prediction.runs[index];
    rows.push_back({{"path", plan.model.runs[index].path},
                    {"predicted_overhead", run.overhead.total()},
                    {"coverage", OrNull(run.coverage)},
                    {"visits", run.visits}});
  }
  return rows;
}

JsonDocument Explanations(const Plan& plan) {
  JsonDocument rows = JsonDocument::array();
  for (const selection::Explanation& explanation : plan.explanations) {
    const selection::Unit& unit = plan.model.units[explanation.unit];
    const selection::RunPrediction* added =
        explanation.addition && !plan.model.runs.empty() ? &explanation.addition->prediction : nullptr;
    rows.push_back({{"name", unit.name},
                    {"symbols", unit.symbols},
                    {"selected", explanation.selected},
                    {"reason", Describe(plan, explanation)},
                    {"overhead_if_added", added != nullptr ? JsonDocument(added->overhead.total()) : nullptr},
                    {"coverage_if_added", added != nullptr ? OrNull(added->coverage) : nullptr}});
  }
  return rows;
}

JsonDocument Curve(const Plan& plan) {
  JsonDocument rows = JsonDocument::array();
  for (const selection::CurvePoint& point : plan.curve) {
    rows.push_back({{"target", point.target},
                    {"predicted_overhead", point.overhead},
                    {"coverage", OrNull(point.coverage)},
                    {"functions", point.functions}});
  }
  return rows;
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
  const std::optional<uint64_t> least_ns = plan.request.min_duration_ns;
  JsonDocument summary = PredictedFields(plan);
  summary.update({
      {"target", OrNull(plan.request.target)},
      {"min_duration_s", least_ns ? JsonDocument(static_cast<double>(*least_ns) / 1e9) : nullptr},
      {"tool", selection::ToolNames()[static_cast<size_t>(tool.kind)]},
      {"cost_ns", tool.costs.visit_ns},
      {"costs_from", tool.calibration.empty() ? unmeasured : tool.calibration},
      {"rules", plan.prediction.rules},
      {"complete", complete},
      {"command", Command()},
      {"profiles", Profiles(plan)},
      {"why", Explanations(plan)},
      {"curve", Curve(plan)},
      {"warnings", Warnings()},
      {"estimated", estimated},
      {"selected", selected},
  });
  WriteJsonDocument(summary, out);
}

}  // namespace flip::report
