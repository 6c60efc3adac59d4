// The metrics and the resource usage of a run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/records.h"

namespace flip::analysis {

// How far a count can be trusted. Of two, the later one holds for what is derived from both.
enum class MetricBasis : uint8_t {
  kMeasured,
  kEstimated,  // Shared out by samples, or scaled up from the turns of a multiplexed counter.
  kPartial,    // It may lack some calls, threads or processes.
  kUnavailable,
};

struct Metric {
  std::string name;
  std::string unit;
  bool whole_socket = false;
  MetricBasis basis = MetricBasis::kMeasured;
  std::string reason;  // Why it is partial or unavailable.

  bool operator==(const Metric&) const = default;
};

struct Count {
  double value = 0;
  std::optional<double> error = 0;  // Two standard deviations. Empty if an older profile cannot tell.

  bool operator==(const Count&) const = default;
};

// Of the whole run, a region, a function or a call path. The counts are in the order of the metrics.
struct MetricValues {
  MetricBasis self_basis = MetricBasis::kUnavailable;
  MetricBasis total_basis = MetricBasis::kUnavailable;
  uint64_t time_ns = 0;   // Of `total`, on the thread where that is longest.
  double time_error = 0;  // As a fraction of it.
  std::vector<Count> self;
  std::vector<Count> total;

  [[nodiscard]] MetricBasis basis() const { return std::max(self_basis, total_basis); }
  bool operator==(const MetricValues&) const = default;
};

struct MetricTotals {
  std::optional<format::UsageRecord> usage;  // Sums over the processes, and the largest one's memory.
  std::vector<Metric> metrics;
  MetricValues run;
  std::vector<MetricValues> functions;  // By FunctionId.
  std::vector<MetricValues> nodes;      // By NodeIndex. Empty without metrics.
  // False if an older FLIP wrote the profile. What was not timed then counts for the timed call above it.
  bool are_shared_out = true;

  [[nodiscard]] MetricBasis BasisOf(MetricBasis of_row, size_t metric) const {
    return std::max(of_row, metrics[metric].basis);
  }
  bool operator==(const MetricTotals&) const = default;
};

}  // namespace flip::analysis
