// The summary of `flip select --format json`.

#include <algorithm>
#include <set>

#include "report/filters/selection_summary.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

using selection::Plan;

// All null without a profile.
void AddPrediction(const Plan& plan, JsonWriter& json) {
  const auto add = [&](JsonMemberList members) {
    for (const auto& [key, value] : members) json.Add(key, NullUnless(!plan.model.runs.empty(), value));
  };
  const selection::RunPrediction& all = plan.prediction.all;
  const auto worst = [&](JsonWriter& json) {
    json.Object({{"profile", plan.model.runs[plan.prediction.worst_run].path},
                 {"rank", all.worst ? all.worst->rank : JsonValue()},
                 {"thread", all.worst ? all.worst->number : JsonValue()}});
  };
  const bool is_scorep = plan.model.profiler.is_scorep();
  std::optional<double> gap;
  if (plan.upper_bound) gap = *plan.upper_bound > 0 ? 1 - all.coverage.value_or(0) / *plan.upper_bound : 0;
  add({{"predicted_overhead", all.overhead.total()},
       {"coverage", all.coverage},
       {"upper_bound", plan.upper_bound},
       {"gap", gap},
       {"overhead_parts", JsonObject({{"recorded", all.overhead.recorded},
                                      {"filtered", all.overhead.filtered},
                                      {"startup", all.overhead.startup}})},
       {"worst", worst},
       {"least_overhead", plan.least_overhead},
       {"reachable", plan.reachable()},
       {"calls", all.visits},
       {"visits", all.visits},
       {"filtered_visits", all.filtered_visits},
       {"gaps", plan.gaps},
       {"coverage_with_gaps", plan.coverage_with_gaps},
       {"trace_bytes", NullUnless(is_scorep, all.trace_bytes)},
       {"scorep_total_memory", NullUnless(is_scorep, all.memory_bytes)}});
}

void AddProfiles(const Plan& plan, JsonWriter& json) {
  json.Key("profiles").BeginArray();
  for (size_t index = 0; index < plan.model.runs.size(); ++index) {
    const selection::RunPrediction& run = plan.prediction.runs[index];
    json.Object({{"path", plan.model.runs[index].path},
                 {"predicted_overhead", run.overhead.total()},
                 {"coverage", run.coverage},
                 {"visits", run.visits}});
  }
  json.End();
}

void AddExplanations(const Plan& plan, JsonWriter& json) {
  json.Key("why").List(plan.explanations, [&](const selection::Explanation& explanation) {
    const selection::Unit& unit = plan.model.units[explanation.unit];
    const selection::RunPrediction* added =
        explanation.addition && !plan.model.runs.empty() ? &explanation.addition->prediction : nullptr;
    json.Object({{"name", unit.name},
                 {"symbols", unit.symbols},
                 {"selected", explanation.selected},
                 {"reason", Describe(plan, explanation)},
                 {"overhead_if_added", added != nullptr ? added->overhead.total() : JsonValue()},
                 {"coverage_if_added", added != nullptr ? added->coverage : JsonValue()}});
  });
}

void AddCurve(const Plan& plan, JsonWriter& json) {
  json.Key("curve").List(plan.curve, [&](const selection::CurvePoint& point) {
    json.Object({{"target", point.target},
                 {"predicted_overhead", point.overhead},
                 {"coverage", point.coverage},
                 {"functions", point.functions}});
  });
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
  const selection::Profiler& profiler = plan.model.profiler;
  const bool complete = std::ranges::all_of(workloads, [](const selection::Workload& workload) {
    return workload.run.profile.complete() && (!workload.survey || workload.survey->profile.complete());
  });
  const char* unmeasured = profiler.visit_cost_is_given ? "--cost-ns" : "default";
  const std::optional<uint64_t> least_ns = plan.request.min_duration_ns;
  JsonWriter json(out, {.indent = 1});
  AddPrediction(plan, json.BeginObject());
  json.Add({{"target", plan.request.target},
            {"min_duration_s", least_ns ? static_cast<double>(*least_ns) / 1e9 : JsonValue()},
            {"tool", selection::ProfilerNames()[static_cast<size_t>(profiler.kind)]},
            {"cost_ns", profiler.costs.visit_ns},
            {"costs_from", profiler.calibration.empty() ? unmeasured : profiler.calibration},
            {"rules", plan.prediction.rules},
            {"complete", complete},
            {"command", Command()}});
  AddProfiles(plan, json);
  AddExplanations(plan, json);
  AddCurve(plan, json);
  json.Add({{"warnings", Warnings()}, {"estimated", estimated}, {"selected", selected}}).End();
}

}  // namespace flip::report
