#include "report/counters.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <ostream>

#include "analysis/counters/derived_metrics.h"
#include "report/fields.h"

namespace flip::report {
namespace {

using analysis::MetricBasis;

// `subject` holds the columns up to timed_calls.
void WriteCounts(const std::string& subject, const analysis::MetricTotals& totals,
                 const analysis::MetricValues& counts, bool has_self, std::ostream& out) {
  for (size_t i = 0; i < totals.metrics.size(); ++i) {
    const analysis::Metric& metric = totals.metrics[i];
    const MetricBasis basis = totals.BasisOf(counts, i);
    const auto cell = [&](double value) {
      return basis == MetricBasis::kUnavailable ? "" : absl::StrFormat("%.0f", value);
    };
    out << absl::StrFormat("%s,%s,%s,%s,%s,%s,%s\n", subject, CsvCell(metric.name), CsvCell(metric.unit),
                           has_self ? cell(counts.self[i]) : "", cell(counts.total[i]),
                           MetricBasisName(basis), CsvCell(metric.reason));
  }
  for (const analysis::DerivedMetric& derived : DeriveMetrics(totals, counts)) {
    out << absl::StrFormat("%s,%s,%s,,%.9g,%s,\n", subject, derived.key, derived.unit, derived.value,
                           MetricBasisName(derived.basis));
  }
}

}  // namespace

void WriteCountersCsv(const analysis::Profile& profile, const View& view, std::ostream& out) {
  const analysis::MetricTotals& totals = profile.metrics;
  out << "scope,name,symbol,module,calls,timed_calls,quantity,unit,self,total,basis,reason\n";
  if (totals.usage) {
    for (const UsageRow& row : UsageRows(*totals.usage, profile.wall_ns))
      out << absl::StrFormat("usage,,,,,,%s,%s,,%.15g,measured,\n", row.key, row.unit, row.value);
  }
  WriteCounts("run,,,,,", totals, totals.run, false, out);
  for (const analysis::FunctionId id : FlatRows(profile, view)) {
    const analysis::Function& function = profile.functions[id];
    if (!function.tier) continue;
    const std::string subject = absl::StrCat(
        IsUsersRegion(function) ? "region," : "function,", CsvCell(function.name), ",",
        CsvCell(function.symbol), ",", function.module ? CsvCell(profile.modules[*function.module].name) : "",
        ",", function.figures.calls.count, ",", function.figures.timed_calls);
    WriteCounts(subject, totals, totals.functions[id], true, out);
  }
}

}  // namespace flip::report
