// How unevenly functions' total time is spread over threads and ranks.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/run/profile.h"
#include "analysis/strategy/observations.h"

namespace flip::analysis::strategy {

enum class ImbalanceMetric {
  kPercentage,  // (max - mean) / max * n / (n - 1)
  kEfficiency,  // max / mean
  kVariation,   // standard deviation / mean
};

// The figures are PIRA's for LULESH.
struct ImbalanceRule {
  static constexpr double kRelevantShare = 0.02;

  ImbalanceMetric metric = ImbalanceMetric::kPercentage;
  double threshold = 0.1;
};

// The times that are not zero, one for each location.
class TimeSpread {
 public:
  void Add(double time);
  [[nodiscard]] std::optional<double> Imbalance(ImbalanceMetric metric) const;  // Empty below two times.

 private:
  double count_ = 0;
  double mean_ = 0;
  double squared_deviations_ = 0;
  double max_ = 0;
};

// Indexed like the graph's functions.
using Imbalances = std::vector<std::optional<double>>;

// Throws Error, also for a profile of one thread.
Imbalances MeasureImbalance(const CallGraph& graph, const std::string& path, const Profile& profile,
                            std::span<const std::optional<GraphIndex>> matches, ImbalanceMetric metric);

// The functions that have enough time to matter, and are at or above the threshold.
FunctionSet Imbalanced(const Observations& observations, const Imbalances& imbalances, double threshold);

// Those, the paths to them, and the large callees that the run's filter hid.
FunctionSet SelectImbalanced(const CallGraph& graph, std::span<const uint64_t> statements,
                             const Observations& observations, const Imbalances& imbalances,
                             double threshold);

}  // namespace flip::analysis::strategy
