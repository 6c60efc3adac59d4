// What lets a reader share a timing's metric values out over call paths. All belong to a thread.
#pragma once

#include <cstdint>

#include "format/records.h"

namespace flip::format {

enum class MetricSource : uint32_t {
  kEvents,   // Its own samples, taken whenever it had counted a period.
  kCpuTime,  // It counts time, so the thread's samples of time are its own.
};

struct MetricSamplingRecord {
  static constexpr Tag kTag = Tag::kMetricSampling;
  uint32_t metric;
  MetricSource source;
  double period;  // The most that one of its own samples has stood for. 0 if it cannot be sampled.
};

// The metric's samples that found the thread at `node` while `timing` was its innermost timed call.
struct MetricSampleRecord {
  static constexpr Tag kTag = Tag::kMetricSample;
  uint32_t timing;
  uint32_t node;
  uint32_t metric;
  uint32_t reserved;
  double weight;   // What they stand for. Negative for a part that the metric subtracts.
  double squares;  // The sum of the squares of their weights.
};

// Of a value that was scaled up from the turns of a multiplexed counter.
struct MetricVarianceRecord {
  static constexpr Tag kTag = Tag::kMetricVariance;
  uint32_t timing;
  uint32_t metric;
  double variance;
};

}  // namespace flip::format
