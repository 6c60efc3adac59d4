// The metrics and the resource usage of a run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/records.h"

namespace flip::analysis {

// How far a count can be trusted. Of two, the later one holds for what is derived from both.
enum class MetricBasis : uint8_t {
  kMeasured,
  kEstimated,  // Scaled up from the turns of a multiplexed counter.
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

// Of the whole run, a region or a function. The counts are in the order of the metrics.
struct MetricValues {
  MetricBasis basis = MetricBasis::kUnavailable;
  uint64_t time_ns = 0;  // Of `total`, on the thread where that is longest.
  std::vector<double> self;
  std::vector<double> total;

  bool operator==(const MetricValues&) const = default;
};

struct MetricTotals {
  std::optional<format::UsageRecord> usage;  // Sums over the processes, and the largest one's memory.
  std::vector<Metric> metrics;
  MetricValues run;
  std::vector<MetricValues> functions;  // By FunctionId. Unavailable for one that was never timed.

  [[nodiscard]] MetricBasis BasisOf(const MetricValues& counts, size_t metric) const {
    return counts.basis > metrics[metric].basis ? counts.basis : metrics[metric].basis;
  }
  bool operator==(const MetricTotals&) const = default;
};

}  // namespace flip::analysis
