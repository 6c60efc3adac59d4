// What another profiler costs and sees, as `flip calibrate` measures it.
#pragma once

#include <string>

namespace flip::analysis {

// The defaults are typical of Score-P's profiling mode with Clang's hooks.
struct ProfilerCosts {
  std::string compiler;    // The command that was calibrated; empty for the defaults.
  double visit_ns = 100;   // A recorded visit.
  double filtered_ns = 9;  // A visit that the run-time filter turns away.
  double startup_ns = 0;   // Start-up and shutdown of a process, whatever the program.
  double function_ns = 0;  // Start-up, for each instrumented function of the program.
  double rule_ns = 50;     // Start-up, for each such function times each pattern of the filter.
  bool before_inlining = false;
  bool skips_inline_functions = false;  // Those declared inline, unless a compile-time filter names them.
  bool skips_system_headers = false;
  bool filters_at_run_time = true;
  bool filters_at_compile_time = false;

  bool operator==(const ProfilerCosts&) const = default;
};

// The fields, with their keys in the file.
template <typename Costs, typename Visit>
void ForEachField(Costs& costs, Visit visit) {
  visit("compiler", costs.compiler);
  visit("visit_ns", costs.visit_ns);
  visit("filtered_ns", costs.filtered_ns);
  visit("startup_ns", costs.startup_ns);
  visit("function_ns", costs.function_ns);
  visit("rule_ns", costs.rule_ns);
  visit("before_inlining", costs.before_inlining);
  visit("skips_inline_functions", costs.skips_inline_functions);
  visit("skips_system_headers", costs.skips_system_headers);
  visit("filters_at_run_time", costs.filters_at_run_time);
  visit("filters_at_compile_time", costs.filters_at_compile_time);
}

// Where `flip calibrate` stores its result for `profiler` unless it is told another file.
std::string StoredCostsPath(const std::string& profiler);

// Throws Error.
ProfilerCosts ReadProfilerCosts(const std::string& path);

}  // namespace flip::analysis
