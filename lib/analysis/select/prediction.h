// What a profiler will cost and show with a given filter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/select/model/model.h"

namespace flip::analysis::selection {

struct Choice {
  UnitSet units;
  std::optional<size_t> rules;  // Empty for an allow-list of these units.
};

// Fractions of the program's own CPU time.
struct OverheadParts {
  double recorded = 0;
  double filtered = 0;
  double startup = 0;

  [[nodiscard]] double total() const { return recorded + filtered + startup; }
};

struct RunPrediction {
  OverheadParts overhead;             // Where it is worst.
  std::optional<Load::Thread> worst;  // Empty if that is the run as a whole.
  std::optional<double> coverage;     // Empty if no time was seen in any function.
  uint64_t visits = 0;
  uint64_t filtered_visits = 0;
  uint64_t trace_bytes = 0;   // Of a Score-P trace, over all processes.
  uint64_t memory_bytes = 0;  // The SCOREP_TOTAL_MEMORY that holds it.
};

struct Prediction {
  std::vector<RunPrediction> runs;
  // Visits are summed over the runs and coverage is their mean. The rest is the worst of any.
  RunPrediction all;
  size_t worst_run = 0;
  size_t rules = 0;
};

Prediction Predict(const Model& model, const Choice& choice);

// The parts of a process's start-up.
double FixedStartupNs(const Model& model, const Run& run);
double StartupNsPerRule(const Model& model, const Run& run);
double StartupNsPerSelected(const Model& model);

// The selected units that have a caller which the profiler sees and the filter excludes.
size_t CountGaps(const Model& model, const UnitSet& selected);

}  // namespace flip::analysis::selection
