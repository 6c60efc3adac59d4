#include "report/counters.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <ostream>

#include "analysis/counters/derived_metrics.h"
#include "report/counters_rows.h"
#include "report/fields.h"
#include "report/json/json_text.h"

namespace flip::report {
namespace {

using analysis::MetricBasis;
using analysis::MetricTotals;
using analysis::MetricValues;

std::string TextOrNull(const std::string& text) { return text.empty() ? "null" : JsonString(text); }
std::string Object(const std::vector<std::string>& members) {
  return "{" + absl::StrJoin(members, ", ") + "}";
}

std::string Usage(const analysis::Profile& profile, const MetricTotals& counters) {
  if (!counters.usage) return "null";
  std::vector<std::string> members;
  for (const UsageRow& row : UsageRows(*counters.usage, profile.wall_ns))
    members.push_back(absl::StrFormat(R"("%s": %.15g)", row.key, row.value));
  return Object(members);
}

std::string Values(const MetricTotals& counters, const MetricValues& counts,
                   const std::vector<double>& values) {
  std::vector<std::string> members(counters.metrics.size());
  for (size_t i = 0; i < members.size(); ++i) {
    const bool is_known = counters.BasisOf(counts, i) != MetricBasis::kUnavailable;
    members[i] =
        JsonString(counters.metrics[i].name) + (is_known ? absl::StrFormat(": %.0f", values[i]) : ": null");
  }
  return Object(members);
}

std::string Totals(const MetricTotals& counters, const MetricValues& counts) {
  std::vector<std::string> derived;
  for (const analysis::DerivedMetric& metric : DeriveMetrics(counters, counts)) {
    derived.push_back(absl::StrFormat(R"("%s": {"value": %.9g, "basis": "%s"})", metric.key, metric.value,
                                      MetricBasisName(metric.basis)));
  }
  std::string seconds = counts.basis == MetricBasis::kUnavailable ? "null" : "";
  if (seconds.empty()) AppendSeconds(seconds, counts.time_ns);
  return absl::StrFormat(R"("time_s": %s, "total": %s, "derived": %s)", seconds,
                         Values(counters, counts, counts.total), Object(derived));
}

void WriteFunctions(const analysis::Profile& profile, const MetricTotals& counters,
                    const std::vector<analysis::FunctionId>& rows, bool regions, std::ostream& out) {
  const char* separator = "\n  ";
  for (const analysis::FunctionId id : rows) {
    const analysis::Function& function = profile.functions[id];
    if (!function.tier || IsUsersRegion(function) != regions) continue;
    const MetricValues& counts = counters.functions[id];
    out << separator
        << absl::StrFormat(
               R"({"name": %s, "symbol": %s, "module": %s, "calls": %d, "timed_calls": %d, "basis": "%s", )"
               R"("self": %s, %s})",
               JsonString(function.name), TextOrNull(function.symbol),
               TextOrNull(function.module ? profile.modules[*function.module].name : ""),
               function.figures.calls.count, function.figures.timed_calls, MetricBasisName(counts.basis),
               Values(counters, counts, counts.self), Totals(counters, counts));
    separator = ",\n  ";
  }
}

}  // namespace

void WriteCountersJson(const analysis::Profile& profile, const MetricTotals& counters, const View& view,
                       std::ostream& out) {
  out << R"({"complete": )" << JsonBoolean(profile.complete()) << ",\n"
      << R"( "usage": )" << Usage(profile, counters) << ",\n"
      << R"( "metrics": [)";
  for (const analysis::Metric& metric : counters.metrics) {
    out << (&metric == counters.metrics.data() ? "\n  " : ",\n  ")
        << absl::StrFormat(R"({"name": %s, "unit": %s, "basis": "%s", "reason": %s, "whole_socket": %s})",
                           JsonString(metric.name), TextOrNull(metric.unit), MetricBasisName(metric.basis),
                           TextOrNull(metric.reason), JsonBoolean(metric.whole_socket));
  }
  const std::vector<analysis::FunctionId> rows = FlatRows(profile, view);
  out << "],\n \"run\": {" << Totals(counters, counters.run) << "},\n \"regions\": [";
  WriteFunctions(profile, counters, rows, true, out);
  out << "],\n \"functions\": [";
  WriteFunctions(profile, counters, rows, false, out);
  out << "]}\n";
}

}  // namespace flip::report
