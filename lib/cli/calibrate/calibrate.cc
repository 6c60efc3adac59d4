#include "cli/calibrate/calibrate.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "analysis/run/input_files.h"
#include "analysis/select/model/profiler_costs.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/programs/process.h"
#include "cli/calibrate/probe.h"
#include "report/files/output_file.h"
#include "report/text/calibration.h"

namespace flip::cli {
namespace {

// Any profiler reads a clock twice, which takes longer than this.
constexpr double kLeastVisitNs = 3;
// A filtered visit in a real program against one in a tight loop: 0.9 to 1.3 on Lua, Voro++ and LAMMPS
// under Clang's hooks. Amid other work, the nanosecond of GCC's would drown in noise.
constexpr double kFilteredInPrograms = 1.2;
constexpr int kProbeRules = 400;

std::string RulesThatMatchNothing() {
  std::string rules = "EXCLUDE *\n";
  for (int rule = 0; rule < kProbeRules; ++rule)
    absl::StrAppendFormat(&rules, "INCLUDE MANGLED project_namespace_other_method_%d\n", rule);
  return rules;
}

analysis::ProfilerCosts Measure(const Words& compiler) {
  analysis::ProfilerCosts costs{.compiler = absl::StrJoin(compiler, " "), .filtered_ns = 0, .rule_ns = 0};
  Probe probe(compiler);
  const std::string everything = probe.WriteFilter("INCLUDE *");
  const std::string nothing = probe.WriteFilter("EXCLUDE *");
  const std::string program = probe.Build(false);

  const auto unfiltered_ns = [&](const char* name) {
    return probe.MeasureVisitNs(program, everything, name);
  };
  const double called_ns = unfiltered_ns("called");
  if (called_ns < kLeastVisitNs) {
    throw Error(
        "`" + costs.compiler +
        "` adds no cost to a call, so it does not instrument; put the tool in front of the compiler, as "
        "in flip calibrate scorep g++");
  }
  const double first_ns = unfiltered_ns("rare");
  const auto is_recorded = [&](double ns) { return ns > called_ns / 2; };

  costs.before_inlining = is_recorded(unfiltered_ns("inlined"));
  costs.skips_inline_functions = !is_recorded(unfiltered_ns("declared-inline"));
  costs.skips_system_headers = !is_recorded(unfiltered_ns("system-header"));
  if (const std::optional<std::string> filtered_program = probe.BuildWithFilter(nothing))
    costs.filters_at_compile_time =
        !is_recorded(probe.MeasureVisitNs(*filtered_program, everything, "called"));

  const std::string larger_program = probe.Build(true);
  costs.startup_ns = probe.MeasureStartupNs(program, nothing);
  const double larger_ns = probe.MeasureStartupNs(larger_program, nothing);
  costs.function_ns = std::max(larger_ns - costs.startup_ns, 0.0) / kMoreProbeFunctions;

  const double later_ns = unfiltered_ns("rare");

  const double filtered_ns = probe.MeasureVisitNs(program, nothing, "called");
  costs.filters_at_run_time = !is_recorded(filtered_ns);
  if (costs.filters_at_run_time) {
    costs.filtered_ns = std::max(kFilteredInPrograms * filtered_ns, 0.0);
    const double with_rules_ns =
        probe.MeasureStartupNs(larger_program, probe.WriteFilter(RulesThatMatchNothing()));
    costs.rule_ns = std::max(with_rules_ns - larger_ns, 0.0) / kMoreProbeFunctions / kProbeRules;
  }
  // Seconds apart, so that one busy moment of the machine does not decide.
  costs.visit_ns = Median({first_ns, later_ns, unfiltered_ns("rare")});
  return costs;
}

std::string PrepareStore(const std::string& profiler) {
  const std::filesystem::path path = analysis::StoredCostsPath(profiler);
  std::error_code fault;
  std::filesystem::create_directories(path.parent_path(), fault);
  if (fault) {
    throw Error("cannot make " + path.parent_path().string() + ": " + fault.message() +
                "; name a file with -o, and give it to flip select --calibration");
  }
  return path;
}

}  // namespace

void Calibrate(const CalibrateOptions& options) {
  const std::string path = options.output.empty() ? PrepareStore(options.profiler) : options.output;
  analysis::InputFiles::NoteWordsOf(options.compiler);
  for (const std::string& word : options.compiler)
    analysis::InputFiles::Note(FindProgram(word).value_or(word));
  report::CheckOutput(path);  // Before the measurement, which takes a while.
  const analysis::ProfilerCosts costs = Measure(options.compiler);
  const auto write_json = [&](std::ostream& out) { report::WriteCalibrationJson(costs, out); };
  report::WriteOutput(path, write_json);
  if (report::IsStandardOutput(path)) return;
  if (options.format == "json") return write_json(std::cout);
  report::WriteCalibration(costs, path, options.output.empty(), std::cout);
}

}  // namespace flip::cli
