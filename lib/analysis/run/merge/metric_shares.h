// Shares what one thread's timed calls have counted out over its call paths. docs/format.md has the rules.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "analysis/run/merge/thread_tree.h"
#include "format/reader.h"

namespace flip::analysis {

// A count, and what is known of its error. All three add up over threads.
struct MetricEstimate {
  double value = 0;
  double variance = 0;
  // How much more the samples alone say. A timed call that counts less than a period mostly has no sample,
  // and keeps what its untimed callees have counted. Over many such calls this shows that bias.
  double drift = 0;

  MetricEstimate& operator+=(const MetricEstimate& other) {
    return *this = {value + other.value, variance + other.variance, drift + other.drift};
  }
};

struct MetricPortion {
  MetricEstimate self;
  MetricEstimate total;
  // Samples have moved counts to or from them.
  bool self_is_shared = false;
  bool total_is_shared = false;

  MetricPortion& operator+=(const MetricPortion& other) {
    self += other.self;
    total += other.total;
    self_is_shared = self_is_shared || other.self_is_shared;
    total_is_shared = total_is_shared || other.total_is_shared;
    return *this;
  }
};

struct MetricShares {
  std::vector<MetricPortion> nodes;  // Of the thread's tree. The root's total is the thread's.
  absl::flat_hash_map<FunctionId, MetricPortion> functions;
  double period = 0;    // What one sample stands for.
  double unplaced = 0;  // Counted where samples were lost or impossible, so it may belong anywhere.
  double pathless = 0;  // Counted below unknown callers.
};

// `outermost` is tree.Outermost().
MetricShares ShareOutMetric(const format::Thread& thread, const ThreadTree& tree,
                            const std::vector<bool>& outermost, uint32_t metric);

// For amounts that need no sharing. `by_node` holds each node's own.
MetricShares SumUpTree(const ThreadTree& tree, const std::vector<bool>& outermost,
                       const std::vector<double>& by_node);

}  // namespace flip::analysis
