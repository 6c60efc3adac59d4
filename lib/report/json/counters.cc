#include "report/counters.h"

#include <absl/strings/str_format.h>

#include "analysis/counters/derived_metrics.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

using analysis::MetricBasis;
using analysis::MetricTotals;
using analysis::MetricValues;

void WriteValues(const MetricTotals& totals, const MetricValues& counts, const std::vector<double>& values,
                 JsonWriter& json) {
  json.BeginObject();
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_known = totals.BasisOf(counts, i) != MetricBasis::kUnavailable;
    json.Add(totals.metrics[i].name, NullUnless(is_known, JsonVerbatim(absl::StrFormat("%.0f", values[i]))));
  }
  json.End();
}

// Ends the open object.
void AddTotals(const MetricTotals& totals, const MetricValues& counts, JsonWriter& json) {
  json.Add("time_s", NullUnless(counts.basis != MetricBasis::kUnavailable, JsonSeconds(counts.time_ns)));
  WriteValues(totals, counts, counts.total, json.Key("total"));
  json.Key("derived").BeginObject();
  for (const analysis::DerivedMetric& metric : DeriveMetrics(totals, counts)) {
    json.Key(metric.key)
        .Object({{"value", JsonVerbatim(absl::StrFormat("%.9g", metric.value))},
                 {"basis", MetricBasisName(metric.basis)}});
  }
  json.End().End();
}

void WriteFunctions(const analysis::Profile& profile, const std::vector<analysis::FunctionId>& rows,
                    bool regions, JsonWriter& json) {
  json.Lines(rows, [&](analysis::FunctionId id) {
    const analysis::Function& function = profile.functions[id];
    if (!function.tier || IsUsersRegion(function) != regions) return;
    const MetricValues& counts = profile.metrics.functions[id];
    json.BeginObject().Add(
        {{"name", function.name},
         {"symbol", NullIfEmpty(function.symbol)},
         {"module", NullIfEmpty(function.module ? profile.modules[*function.module].name : "")},
         {"calls", function.figures.calls.count},
         {"timed_calls", function.figures.timed_calls},
         {"basis", MetricBasisName(counts.basis)}});
    WriteValues(profile.metrics, counts, counts.self, json.Key("self"));
    AddTotals(profile.metrics, counts, json);
  });
}

}  // namespace

void WriteCountersJson(const analysis::Profile& profile, const View& view, std::ostream& out) {
  const MetricTotals& totals = profile.metrics;
  const auto usage = [&](JsonWriter& json) {
    json.BeginObject();
    for (const UsageRow& row : UsageRows(*totals.usage, profile.wall_ns))
      json.Add(row.key, JsonVerbatim(absl::StrFormat("%.15g", row.value)));
    json.End();
  };
  JsonWriter json(out);
  json.BeginObject().Add("complete", profile.complete());
  json.Line(1).Add("usage", NullUnless(totals.usage.has_value(), usage));
  json.Line(1).Key("metrics").Lines(totals.metrics, [&](const analysis::Metric& metric) {
    json.Object({{"name", metric.name},
                 {"unit", NullIfEmpty(metric.unit)},
                 {"basis", MetricBasisName(metric.basis)},
                 {"reason", NullIfEmpty(metric.reason)},
                 {"whole_socket", metric.whole_socket}});
  });
  AddTotals(totals, totals.run, json.Line(1).Key("run").BeginObject());
  const std::vector<analysis::FunctionId> rows = FlatRows(profile, view);
  WriteFunctions(profile, rows, true, json.Line(1).Key("regions"));
  WriteFunctions(profile, rows, false, json.Line(1).Key("functions"));
  json.End();
}

}  // namespace flip::report
