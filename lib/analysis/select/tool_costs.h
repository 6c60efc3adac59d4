// What another tool costs and sees, as `flip calibrate` measures it.
#pragma once

#include <optional>
#include <string>

namespace flip::analysis {

// The defaults are typical of Score-P's profiling mode with Clang's hooks.
struct ToolCosts {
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

  bool operator==(const ToolCosts&) const = default;
};

// Where `flip calibrate` stores its result for `tool` unless it is told another file.
std::string StoredCostsPath(const std::string& tool);

// These throw Error.
ToolCosts ReadToolCosts(const std::string& path);
std::string ToolCostsAsJson(const ToolCosts& costs);

}  // namespace flip::analysis
