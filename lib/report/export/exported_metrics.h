// The metrics that exports hold: those that were counted, and belong to threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::report {

// Rounds estimates to whole numbers that add up to their sum.
class RunningRounding {
 public:
  uint64_t operator()(double value) {
    const double whole = std::clamp(std::round(carried_ += value), 0.0, 1e19);
    carried_ -= whole;
    return static_cast<uint64_t>(whole);
  }

 private:
  double carried_ = 0;
};

struct ExportedMetric {
  const analysis::Metric& metric;
  std::vector<uint64_t> self;  // By node of the profile.

  // A CallTree has more nodes, which hold only calls.
  [[nodiscard]] uint64_t SelfAt(analysis::NodeIndex node) const {
    return node < self.size() ? self[node] : 0;
  }
};

inline std::vector<ExportedMetric> ExportedMetrics(const analysis::Profile& profile) {
  std::vector<ExportedMetric> exported;
  for (size_t index = 0; index < profile.metrics.metrics.size(); ++index) {
    const analysis::Metric& metric = profile.metrics.metrics[index];
    if (metric.whole_socket || metric.basis == analysis::MetricBasis::kUnavailable) continue;
    exported.push_back({metric, {}});
    RunningRounding round;
    for (const analysis::MetricValues& counts : profile.metrics.nodes)
      exported.back().self.push_back(round(counts.self[index].value));
  }
  return exported;
}

// The worst basis of the node's own counts.
inline analysis::MetricBasis BasisOfCounts(const analysis::Profile& profile,
                                           const std::vector<ExportedMetric>& metrics,
                                           analysis::NodeIndex node) {
  if (node >= profile.metrics.nodes.size()) return analysis::MetricBasis::kUnavailable;
  analysis::MetricBasis basis = profile.metrics.nodes[node].self_basis;
  for (const ExportedMetric& exported : metrics) basis = std::max(basis, exported.metric.basis);
  return basis;
}

// For a format that has no mark for each value.
inline std::string DescribeMetric(const analysis::Profile& profile, const analysis::Metric& metric) {
  std::string text = profile.metrics.are_shared_out
                         ? "Read at timed calls, and shared out over the others by samples. `flip report "
                           "--counters` has the errors."
                         : "Read at timed calls: what other calls count is their timed caller's, and 0 is no "
                           "count for them.";
  if (metric.basis == analysis::MetricBasis::kEstimated) text += " Estimated, as it was multiplexed.";
  if (metric.basis == analysis::MetricBasis::kPartial) text += " Partial: " + metric.reason;
  return text;
}

}  // namespace flip::report
