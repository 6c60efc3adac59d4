// What the whole process knows about its metrics. Usable from any context.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/metric_plan.h"

namespace flip::runtime {

using Reading = std::array<uint64_t, MetricPlan::kMaxWords>;

struct Metrics {
  const MetricPlan* plan = nullptr;    // Null without FLIP_METRICS.
  std::atomic<bool> counting = false;  // Whether any metric starts.

  // What FLIP's own way through one event adds to each word, as calibrated.
  std::array<std::atomic<uint64_t>, MetricPlan::kMaxWords> own_share{};

  // Each has a bit for each group.
  std::atomic<uint32_t> groups_that_ran = 0;
  std::atomic<uint32_t> groups_that_waited = 0;

  std::atomic<const char*> gap = nullptr;  // Why some of the threads' counts are missing.
};

inline constinit Metrics metrics;

inline bool IsCountingMetrics() { return metrics.counting.load(std::memory_order_acquire); }

}  // namespace flip::runtime
