#include "report/text/calibration.h"

#include <absl/strings/str_format.h>

#include <ostream>

#include "base/text.h"
#include "report/json/writer.h"

namespace flip::report {

void WriteCalibration(const analysis::ProfilerCosts& costs, const std::string& path, bool is_stored,
                      std::ostream& out) {
  const auto row = [&](const char* label, const std::string& value) {
    out << absl::StrFormat("  %-28s %s\n", label, value);
  };
  out << "Measured through " << Printable(costs.compiler) << ", in CPU time:\n";
  row("A recorded visit", absl::StrFormat("%.1f ns", costs.visit_ns));
  row("A visit filtered at run time", costs.filters_at_run_time
                                          ? absl::StrFormat("%.1f ns", costs.filtered_ns)
                                          : "unavailable: it ignores SCOREP_FILTERING_FILE");
  row("Start-up", absl::StrFormat("%.1f ms, and %.1f us for each function", costs.startup_ns / 1e6,
                                  costs.function_ns / 1e3));
  if (costs.filters_at_run_time) row("A rule, for each function", absl::StrFormat("%.0f ns", costs.rule_ns));
  row("It instruments",
      costs.before_inlining ? "before inlining; give flip select a --survey" : "after inlining");
  row("Functions declared inline", costs.skips_inline_functions ? "are skipped" : "get hooks");
  row("Functions of system headers", costs.skips_system_headers ? "are skipped" : "get hooks");
  row("--instrument-filter", costs.filters_at_compile_time ? "removes hooks" : "has no effect");
  out << "Wrote " << Printable(path)
      << (is_stored ? ", which flip select uses from now on\n" : "; give it to flip select --calibration\n");
}

void WriteCalibrationJson(const analysis::ProfilerCosts& costs, std::ostream& out) {
  JsonWriter json(out, {.indent = 2});
  json.BeginObject();
  ForEachField(costs, [&](const char* key, const JsonValue& value) { json.Add(key, value); });
  json.End();
}

}  // namespace flip::report
