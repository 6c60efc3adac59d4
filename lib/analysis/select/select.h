// `flip select` in one call, for the command and for Python.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/select/plan.h"

namespace flip::analysis::selection {

// As the user typed them.
struct Options {
  std::vector<std::string> profiles;
  std::optional<std::string> target;
  std::optional<std::string> profiler;  // One of ProfilerNames(), from --tool.
  std::string calibration;
  std::optional<std::string> cost_ns;
  std::vector<std::string> surveys;
  std::string graph;
  bool allow_gaps = false;
  std::string strategy = "best";  // One of StrategyNames().
  std::optional<std::string> min_duration;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::vector<std::string> keep_queries;
  std::vector<std::string> drop_queries;
  std::vector<std::string> why;
  bool curve = false;
  std::string evaluate;
  std::string output;  // The caller writes the filter.
};

struct Outcome {
  std::vector<Workload> workloads;
  Plan plan;
};

// Throws Error.
Outcome Select(const Options& options, const Progress& progress = {});

}  // namespace flip::analysis::selection
