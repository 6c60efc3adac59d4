// Caliper's json-split, which Hatchet and Thicket read with from_caliper(): a row for each call path and
// rank.

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "report/export/exported_metrics.h"
#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/export/threads.h"
#include "report/incomplete.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

using analysis::Calls;

// With this name, Hatchet takes the nodes for functions and not for regions.
constexpr std::string_view kPathColumn = "source.function#callpath.address";
constexpr std::array<std::string_view, 8> kColumns = {
    kPathColumn, "mpi.rank", "time", "time (inc)", "calls", "samples", "calls_exact", "time_measured"};

void WriteNodes(const ExportedRun& run, JsonWriter& json) {
  const std::vector<std::string> names = DistinctNames(run.profile);
  json.Lines(run.tree.nodes(), [&](const CallTree::Node& node) {
    json.BeginObject().Add({{"label", names[node.function]}, {"column", kPathColumn}});
    if (node.function != analysis::kRootFunction) json.Add("parent", node.parent);
    json.End();
  });
}

void WriteRows(const ExportedRun& run, const std::vector<ExportedMetric>& metrics, JsonWriter& json) {
  uint64_t process = 0;
  std::map<analysis::NodeIndex, NodeCost> sums;                            // Over that process's threads.
  std::map<std::pair<analysis::NodeIndex, std::string>, uint64_t> counts;  // Likewise, by metric.
  const auto flush = [&] {
    for (const auto& [node, sum] : std::exchange(sums, {})) {
      const analysis::Figures& figures = run.tree[node].figures;
      const bool exact = figures.calls.kind == Calls::Kind::kExact;
      const bool known = figures.calls.kind != Calls::Kind::kUnknown && (exact || sum.calls > 0);
      json.Line(2).BeginArray();
      for (const JsonValue& value : std::initializer_list<JsonValue>{
               node, process, JsonSeconds(sum.self_ns), JsonSeconds(sum.total_ns),
               NullUnless(known, sum.calls), sum.samples, exact ? 1 : 0,
               figures.self_time == analysis::Basis::kMeasured ? 1 : 0})
        json.Value(value);
      for (const ExportedMetric& exported : metrics) json.Value(counts[{node, exported.metric.name}]);
      if (!metrics.empty())
        json.Value(BasisOfCounts(run.profile, metrics, node) == analysis::MetricBasis::kMeasured ? 1 : 0);
      json.End();
    }
    counts.clear();
  };
  json.BeginArray();
  ForEachThread(run, [&](const ThreadCosts& thread) {
    if (thread.process != process) flush();
    process = thread.process;
    for (const MetricCosts& metric : thread.metrics) {
      for (const auto& [node, value] : metric.values) {
        sums.try_emplace(node);
        analysis::AddSaturating(counts[{node, metric.name}], value);
      }
    }
    for (const NodeCost& cost : thread.costs) {
      NodeCost& sum = sums[cost.node];
      sum.Add(cost);
      analysis::AddSaturating(sum.calls, cost.calls);
      analysis::AddSaturating(sum.total_ns, cost.total_ns);
    }
  });
  flush();
  json.End();
}

}  // namespace

void WriteHatchet(const ExportedRun& run, std::ostream& out) {
  const analysis::Profile& profile = run.profile;
  JsonWriter json(out);
  json.BeginObject().Add({{"profiler", "FLIP"},
                          {"command", CommandOf(profile)},
                          {"wall_s", JsonSeconds(profile.wall_ns)},
                          {"ranks", std::max<size_t>(profile.job.ranks.size(), 1)},
                          {"threads", profile.threads},
                          {"incomplete", NullUnless(!profile.complete(), DescribeIncomplete(profile))}});
  const std::vector<ExportedMetric> metrics = ExportedMetrics(profile);
  std::vector<std::string_view> columns(kColumns.begin(), kColumns.end());
  for (const ExportedMetric& exported : metrics) columns.emplace_back(exported.metric.name);
  if (!metrics.empty()) columns.emplace_back("counts_measured");
  json.Line(1).Add("columns", columns);
  json.Line(1).Key("column_metadata").List(columns, [&](std::string_view column) {
    json.Object({{"is_value", column != kPathColumn}});
  });
  WriteNodes(run, json.Line(1).Key("nodes"));
  WriteRows(run, metrics, json.Line(1).Key("data"));
  json.End();
}

}  // namespace flip::report
