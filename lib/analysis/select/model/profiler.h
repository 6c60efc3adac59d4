// The profilers that FLIP writes filters for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/select/model/profiler_costs.h"

namespace flip::analysis::selection {

enum class ProfilerKind : uint8_t { kScorep, kScorepCompile, kTau, kUftrace, kXray, kFlip };

std::vector<std::string> ProfilerNames();  // In the order of ProfilerKind.

struct Profiler {
  ProfilerKind kind = ProfilerKind::kScorep;
  ProfilerCosts costs;      // With 0 for what this kind of filter does not cost.
  std::string calibration;  // The file that the costs come from; empty for the defaults.
  bool visit_cost_is_given = false;

  [[nodiscard]] bool is_scorep() const { return kind <= ProfilerKind::kScorepCompile; }
  [[nodiscard]] bool needs_every_exit() const { return is_scorep() || kind == ProfilerKind::kTau; }
  // Whether the hooks of excluded functions stay in the program.
  [[nodiscard]] bool filters_at_run_time() const { return kind == ProfilerKind::kScorep; }
  [[nodiscard]] bool counts_only_recorded_visits() const {
    return visit_cost_is_given && calibration.empty();
  }
};

// Takes the costs from `calibration`, else from the profiler's stored file, else the defaults. Throws Error.
Profiler ChooseProfiler(std::string_view name, const std::string& calibration, std::optional<double> visit_ns,
                        bool has_survey);

}  // namespace flip::analysis::selection
