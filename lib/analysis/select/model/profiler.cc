#include "analysis/select/model/profiler.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace flip::analysis::selection {
namespace {

constexpr double kGccFilteredNs = 0.6;
constexpr double kFlipVisitNs = 30;

// Only Score-P's GCC plug-in filters at compile time, and only it has a use for a survey.
ProfilerCosts DefaultCosts(const Profiler& profiler, bool has_survey) {
  ProfilerCosts costs;
  if (profiler.kind == ProfilerKind::kScorepCompile || (profiler.is_scorep() && has_survey)) {
    costs.filtered_ns = kGccFilteredNs;
    costs.before_inlining = costs.skips_inline_functions = true;
    costs.skips_system_headers = costs.filters_at_compile_time = true;
  } else if (profiler.kind == ProfilerKind::kTau) {
    costs.before_inlining = has_survey;
  } else if (profiler.kind == ProfilerKind::kFlip) {
    costs.visit_ns = kFlipVisitNs;
  }
  return costs;
}

}  // namespace

std::vector<std::string> ProfilerNames() {
  return {"scorep", "scorep-compile", "tau", "uftrace", "xray", "flip"};
}

Profiler ChooseProfiler(std::string_view name, const std::string& calibration, std::optional<double> visit_ns,
                        bool has_survey) {
  const std::vector<std::string> names = ProfilerNames();
  Profiler profiler{.kind = static_cast<ProfilerKind>(std::ranges::find(names, name) - names.begin()),
                    .costs = {},
                    .calibration = calibration,
                    .visit_cost_is_given = visit_ns.has_value()};
  if (calibration.empty()) {
    const std::string stored = StoredCostsPath(profiler.is_scorep() ? "scorep" : std::string(name));
    if (access(stored.c_str(), F_OK) == 0) profiler.calibration = stored;
  }
  ProfilerCosts& costs = profiler.costs;
  costs = profiler.calibration.empty() ? DefaultCosts(profiler, has_survey)
                                       : ReadProfilerCosts(profiler.calibration);
  if (profiler.kind == ProfilerKind::kScorepCompile && !costs.filters_at_compile_time) {
    throw Error(profiler.calibration +
                ": this compiler ignores a compile-time filter; use --tool scorep, or " +
                "run flip calibrate with Score-P for GCC");
  }
  if (profiler.filters_at_run_time() && !costs.filters_at_run_time) {
    throw Error(profiler.calibration +
                ": this tool ignores a run-time filter; give flip select its own --tool, or " +
                "run flip calibrate with Score-P");
  }
  if (!profiler.filters_at_run_time() || profiler.counts_only_recorded_visits())
    costs.filtered_ns = costs.rule_ns = 0;
  costs.visit_ns = visit_ns.value_or(costs.visit_ns);
  if (costs.visit_ns <= costs.filtered_ns) {
    throw Error("--cost-ns must be above the cost of a filtered visit, \"filtered_ns\" in " +
                profiler.calibration);
  }
  return profiler;
}

}  // namespace flip::analysis::selection
