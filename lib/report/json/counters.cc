#include "report/counters.h"

#include <absl/strings/str_format.h>

#include "analysis/counters/derived_metrics.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

using analysis::MetricBasis;
using analysis::MetricTotals;
using analysis::MetricValues;

// Adds `key` and `error_key`.
void AddCounts(const MetricTotals& totals, const char* key, const char* error_key, MetricBasis basis,
               const std::vector<analysis::Count>& counts, JsonWriter& json) {
  for (const bool errors : {false, true}) {
    json.Key(errors ? error_key : key).BeginObject();
    for (size_t i = 0; i < counts.size(); ++i) {
      const std::optional<double> number = errors ? counts[i].error : counts[i].value;
      json.Add(totals.metrics[i].name,
               NullUnless(number && totals.BasisOf(basis, i) != MetricBasis::kUnavailable,
                          JsonVerbatim(absl::StrFormat("%.0f", number.value_or(0)))));
    }
    json.End();
  }
}

// Ends the open object.
void AddTotals(const MetricTotals& totals, const MetricValues& counts, JsonWriter& json) {
  json.Add("time_s",
           NullUnless(counts.total_basis != MetricBasis::kUnavailable, JsonSeconds(counts.time_ns)));
  AddCounts(totals, "total", "total_error", counts.total_basis, counts.total, json);
  json.Key("derived").BeginObject();
  for (const analysis::DerivedMetric& metric : DeriveMetrics(totals, counts)) {
    json.Key(metric.key)
        .Object({{"value", JsonVerbatim(absl::StrFormat("%.9g", metric.value))},
                 {"basis", MetricBasisName(metric.basis)},
                 {"error", NullUnless(metric.error.has_value(),
                                      JsonVerbatim(absl::StrFormat("%.3g", metric.error.value_or(0))))}});
  }
  json.End().End();
}

// Ends the open object.
void AddCountedRow(const analysis::Profile& profile, const analysis::Function& function,
                   const analysis::Figures& figures, const MetricValues& counts, JsonWriter& json) {
  json.Add({{"name", function.name},
            {"symbol", NullIfEmpty(function.symbol)},
            {"module", NullIfEmpty(function.module ? profile.modules[*function.module].name : "")},
            {"calls", KnownCalls(figures)},
            {"timed_calls", figures.timed_calls},
            {"basis", MetricBasisName(counts.basis())},
            {"self_basis", MetricBasisName(counts.self_basis)},
            {"total_basis", MetricBasisName(counts.total_basis)}});
  AddCounts(profile.metrics, "self", "self_error", counts.self_basis, counts.self, json);
  AddTotals(profile.metrics, counts, json);
}

void WriteFunctions(const analysis::Profile& profile, const std::vector<analysis::FunctionId>& rows,
                    bool regions, JsonWriter& json) {
  json.Lines(rows, [&](analysis::FunctionId id) {
    const analysis::Function& function = profile.functions[id];
    if (!HasCounts(profile, id) || IsUsersRegion(function) != regions) return;
    AddCountedRow(profile, function, function.figures, profile.metrics.functions[id], json.BeginObject());
  });
}

void WriteCountedPaths(const analysis::Profile& profile, const View& view, JsonWriter& json) {
  std::vector<std::optional<uint32_t>> row_of_node(profile.nodes.size());
  uint32_t rows = 0;
  json.Lines(CountedPaths(profile, view), [&](analysis::NodeIndex index) {
    const analysis::Node& node = profile.nodes[index];
    row_of_node[index] = rows++;
    json.BeginObject().Add({{"parent", row_of_node[node.parent]}, {"depth", node.depth - 1}});
    AddCountedRow(profile, profile.functions[node.function], node.figures, profile.metrics.nodes[index],
                  json);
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
  if (view.tree) WriteCountedPaths(profile, view, json.Line(1).Key("nodes"));
  json.End();
}

}  // namespace flip::report
