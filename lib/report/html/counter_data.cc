#include "report/html/counter_data.h"

#include "analysis/counters/derived_metrics.h"
#include "base/text.h"
#include "report/counters.h"

namespace flip::report::html {
namespace {

Columns DerivedData(const analysis::MetricTotals& counters, const analysis::MetricValues& counts) {
  Columns table;
  for (const analysis::DerivedMetric& metric : DeriveMetrics(counters, counts)) {
    table.Add(
        {{"label", metric.label}, {"unit", metric.unit}, {"value", metric.value}, {"basis", metric.basis}});
  }
  return table;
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
                 {"run", counters.run.total[i]},
                 {"runBasis", counters.BasisOf(counters.run, i)}});
  }
  Columns functions;
  for (const analysis::FunctionId id : rows.ids()) {
    const analysis::MetricValues& counts = counters.functions[id];
    if (counters.metrics.empty() || counts.basis == analysis::MetricBasis::kUnavailable) continue;
    functions.Add(
        {{"function", rows[id]},
         {"basis", counts.basis},
         {"self", counts.self},
         {"total", counts.total},
         {"derived", IsUsersRegion(profile.functions[id]) ? DerivedData(counters, counts) : JsonValue()}});
  }
  json.Object({{"usage", usage},
               {"metrics", metrics},
               {"derived", DerivedData(counters, counters.run)},
               {"functions", functions}});
}

}  // namespace flip::report::html
