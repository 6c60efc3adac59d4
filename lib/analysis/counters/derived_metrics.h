// Rates and ratios of counts, after hpmcount's.
#pragma once

#include <optional>
#include <vector>

#include "analysis/run/metrics.h"

namespace flip::analysis {

struct DerivedMetric {
  const char* key;    // For JSON and CSV.
  const char* label;  // For people.
  const char* unit;
  double value;
  std::optional<double> error;  // Like a count's.
  MetricBasis basis;
};

// Those whose inputs exist, from the totals of `counts`. A divisor must be greater than its error.
std::vector<DerivedMetric> DeriveMetrics(const MetricTotals& counters, const MetricValues& counts);

}  // namespace flip::analysis
