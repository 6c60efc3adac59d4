#include "report/html/counter_data.h"

#include "analysis/counters/derived_metrics.h"
#include "base/text.h"
#include "report/counters.h"

namespace flip::report::html {
namespace {

Columns DerivedData(const analysis::MetricTotals& counters, const analysis::MetricValues& counts) {
  Columns table;
  for (const analysis::DerivedMetric& metric : DeriveMetrics(counters, counts)) {
    table.Add({{"label", metric.label},
               {"unit", metric.unit},
               {"value", metric.value},
               {"error", metric.error},
               {"basis", metric.basis}});
  }
  return table;
}

// `subject` says whose counts they are.
void AddCountsRow(const JsonMember& subject, const analysis::MetricValues& counts, const JsonValue& derived,
                  Columns& table) {
  table.Add({subject,
             {"selfBasis", counts.self_basis},
             {"totalBasis", counts.total_basis},
             {"self", JsonList(counts.self, &analysis::Count::value)},
             {"selfError", JsonList(counts.self, &analysis::Count::error)},
             {"total", JsonList(counts.total, &analysis::Count::value)},
             {"totalError", JsonList(counts.total, &analysis::Count::error)},
             {"derived", derived}});
}

// Those with a thousandth of some metric to themselves, so that their number is bounded.
Columns CountedPathData(const analysis::MetricTotals& counters) {
  constexpr double kLeastShare = 0.001;
  Columns paths;
  for (analysis::NodeIndex node = analysis::kRootNode + 1; node < counters.nodes.size(); ++node) {
    const analysis::MetricValues& counts = counters.nodes[node];
    bool matters = false;
    for (size_t i = 0; i < counts.self.size(); ++i)
      matters = matters || counts.self[i].value > kLeastShare * counters.run.total[i].value;
    if (matters) AddCountsRow({"node", node}, counts, nullptr, paths);
  }
  return paths;
}

}  // namespace

void WriteCounters(const analysis::Profile& profile, const FunctionRows& rows,
                   const analysis::MetricTotals& counters, JsonWriter& json) {
  Columns usage;
  if (counters.usage) {
    for (const UsageRow& row : UsageRows(*counters.usage, profile.wall_ns))
      usage.Add({{"label", row.label}, {"unit", row.unit}, {"value", row.value}});
  }
  Columns metrics;
  for (size_t i = 0; i < counters.metrics.size(); ++i) {
    const analysis::Metric& metric = counters.metrics[i];
    metrics.Add({{"name", Printable(metric.name)},
                 {"unit", Printable(metric.unit)},
                 {"basis", metric.basis},
                 {"reason", Printable(metric.reason)},
                 {"wholeSocket", int{metric.whole_socket}},
                 {"run", counters.run.total[i].value},
                 {"runError", counters.run.total[i].error},
                 {"runBasis", counters.BasisOf(counters.run.total_basis, i)}});
  }
  Columns functions;
  for (const analysis::FunctionId id : rows.ids()) {
    const analysis::MetricValues& counts = counters.functions[id];
    if (counts.basis() == analysis::MetricBasis::kUnavailable) continue;
    AddCountsRow({"function", rows[id]}, counts, DerivedData(counters, counts), functions);
  }
  json.Object({{"usage", usage},
               {"metrics", metrics},
               {"derived", DerivedData(counters, counters.run)},
               {"functions", functions},
               {"paths", CountedPathData(counters)},
               {"sharedOut", int{counters.are_shared_out}}});
}

}  // namespace flip::report::html
