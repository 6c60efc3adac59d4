// What the whole process knows about its metrics. Usable from any context.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/metric_plan.h"
#include "runtime/hooks/service.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {

using Reading = std::array<uint64_t, MetricPlan::kMaxWords>;

struct Metrics {
  const MetricPlan* plan = nullptr;  // Null without FLIP_METRICS.

  // A thread earns a nanosecond for opening counters with this much CPU time; 0 if there is no target.
  uint64_t cpu_ns_per_opening_ns = 0;

  uint64_t cpu_ns_per_event_sample = 0;  // Likewise, for one more sample of a counter.

  // What FLIP's own way through one event adds to each word, as calibrated.
  std::array<std::atomic<uint64_t>, MetricPlan::kMaxWords> own_share{};

  // Each has a bit for each group.
  std::atomic<uint32_t> groups_that_ran = 0;
  std::atomic<uint32_t> groups_that_waited = 0;

  // While recording is stopped the kernel's counters stand still, and the sockets' counts seem to.
  std::atomic<bool> paused = false;
  std::array<std::atomic<uint64_t>, MetricPlan::kMaxMetrics> sockets_at_pause{};
  std::array<std::atomic<uint64_t>, MetricPlan::kMaxMetrics> sockets_left_out{};

  std::atomic<const char*> loss = nullptr;  // Why some of the threads' counts are missing.
};

inline constinit Metrics metrics;
extern Service metrics_service;  // It listens if any metric starts.

inline void NoteLoss(const char* reason) {
  metrics.loss = reason;
  WarnLater({"FLIP_METRICS: some counts are missing: ", reason});
}

inline uint64_t SocketCount(uint32_t socket) {
  return metrics.paused ? metrics.sockets_at_pause[socket].load()
                        : metrics.plan->socket_counts[socket] - metrics.sockets_left_out[socket];
}

}  // namespace flip::runtime
