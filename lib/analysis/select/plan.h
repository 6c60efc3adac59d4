// All that `flip select` works out, from what the user asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/select/explanation.h"
#include "analysis/select/model/model.h"
#include "analysis/select/prediction.h"
#include "analysis/select/solver/selection.h"

namespace flip::analysis::selection {

enum class Strategy : uint8_t { kBest, kGreedy, kStatements, kHotSpots, kImbalance, kScorepScore };

std::vector<std::string> StrategyNames();  // In the order of Strategy.

struct Query {
  std::string text;
  std::string origin;  // Its file, or the flag that gave it.
};

// Functions to keep or to drop.
struct Picks {
  std::vector<std::string> patterns;
  std::vector<Query> queries;
};

struct Request {
  std::optional<double> target;
  Strategy strategy = Strategy::kBest;
  std::string filter;                       // To evaluate, in place of a strategy.
  std::optional<uint64_t> min_duration_ns;  // Selects by the mean time of a call, in place of a strategy.
  bool allow_gaps = false;
  Picks keep;
  Picks drop;
  std::vector<std::string> why;
  bool curve = false;
  bool only_curve = false;  // There is no target, so the selection itself is of no interest.

  // Whether something other than FLIP's budget decides.
  [[nodiscard]] bool choice_is_given() const {
    return !filter.empty() || min_duration_ns || strategy > Strategy::kGreedy;
  }
};

struct Plan {
  Request request;
  Model model;
  Choice choice;
  Prediction prediction;  // Has no runs without a profile.
  double least_overhead = 0;
  std::optional<double> upper_bound;  // On coverage, at the target or the predicted overhead if that is more.
  size_t gaps = 0;
  std::optional<double> coverage_with_gaps;           // If allowing them would cover much more.
  std::vector<std::optional<uint64_t>> durations_ns;  // By unit, if the request has a minimum.
  std::vector<Explanation> explanations;
  std::vector<CurvePoint> curve;
  std::vector<std::string> warnings;

  [[nodiscard]] bool reachable() const { return !request.target || *request.target >= least_overhead; }
};

// Without workloads, `graph` is the program, and only statement aggregation works. Throws Error.
Plan MakePlan(Request request, const Profiler& profiler, const std::vector<Workload>& workloads,
              const CallGraph* graph = nullptr);

}  // namespace flip::analysis::selection
