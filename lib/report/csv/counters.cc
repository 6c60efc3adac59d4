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
                 const analysis::MetricValues& counts, bool has_self, const std::string& depth,
                 std::ostream& out) {
  for (size_t i = 0; i < totals.metrics.size(); ++i) {
    const analysis::Metric& metric = totals.metrics[i];
    const MetricBasis basis = totals.BasisOf(counts.basis(), i);
    const auto cell = [&](std::optional<double> number, bool is_wanted = true) {
      return is_wanted && number && basis != MetricBasis::kUnavailable ? absl::StrFormat("%.0f", *number)
                                                                       : "";
    };
    out << absl::StrFormat("%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s\n", subject, CsvCell(metric.name),
                           CsvCell(metric.unit), cell(counts.self[i].value, has_self),
                           cell(counts.total[i].value), MetricBasisName(basis), CsvCell(metric.reason),
                           cell(counts.self[i].error, has_self), cell(counts.total[i].error),
                           MetricBasisName(totals.BasisOf(counts.total_basis, i)), depth);
  }
  for (const analysis::DerivedMetric& derived : DeriveMetrics(totals, counts)) {
    const char* basis = MetricBasisName(derived.basis);
    out << absl::StrFormat("%s,%s,%s,,%.9g,%s,,,%s,%s,%s\n", subject, derived.key, derived.unit,
                           derived.value, basis, derived.error ? absl::StrFormat("%.3g", *derived.error) : "",
                           basis, depth);
  }
}

std::string SubjectOfCounts(const analysis::Profile& profile, const char* scope,
                            const analysis::Function& function, const analysis::Figures& figures) {
  const std::optional<uint64_t> calls = KnownCalls(figures);
  return absl::StrCat(scope, ",", CsvCell(function.name), ",", CsvCell(function.symbol), ",",
                      function.module ? CsvCell(profile.modules[*function.module].name) : "", ",",
                      calls ? absl::StrCat(*calls) : "", ",", figures.timed_calls);
}

}  // namespace

void WriteCountersCsv(const analysis::Profile& profile, const View& view, std::ostream& out) {
  const analysis::MetricTotals& totals = profile.metrics;
  out << "scope,name,symbol,module,calls,timed_calls,quantity,unit,self,total,basis,reason,self_error,total_"
         "error,"
         "total_basis,depth\n";
  if (totals.usage) {
    for (const UsageRow& row : UsageRows(*totals.usage, profile.wall_ns))
      out << absl::StrFormat("usage,,,,,,%s,%s,,%.15g,measured,,,0,measured,\n", row.key, row.unit,
                             row.value);
  }
  WriteCounts("run,,,,,", totals, totals.run, false, "", out);
  for (const analysis::FunctionId id : FlatRows(profile, view)) {
    const analysis::Function& function = profile.functions[id];
    if (!HasCounts(profile, id)) continue;
    const char* scope = IsUsersRegion(function) ? "region" : "function";
    WriteCounts(SubjectOfCounts(profile, scope, function, function.figures), totals, totals.functions[id],
                true, "", out);
  }
  for (const analysis::NodeIndex index : CountedPaths(profile, view)) {
    const analysis::Node& node = profile.nodes[index];
    WriteCounts(SubjectOfCounts(profile, "path", profile.functions[node.function], node.figures), totals,
                totals.nodes[index], true, absl::StrCat(node.depth - 1), out);
  }
}

}  // namespace flip::report
