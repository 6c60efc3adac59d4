#include "runtime/services/metrics/records.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

#include "runtime/os/clock.h"
#include "runtime/services/metrics/multiplexing.h"

namespace flip::runtime {
namespace {

using format::MetricState;

// Energy counters take a minute or more to wrap.
constexpr uint64_t kLongestSilenceNs = 5'000'000'000;

// A bit for each group that the metric draws on.
uint32_t GroupsOf(const MetricPlan::Metric& metric) {
  uint32_t bits = 0;
  for (uint32_t index = 0; index < metrics.plan->group_count; ++index) {
    const MetricPlan::Group& group = metrics.plan->all_groups[index];
    const double* first = &metric.weights[group.first_word + MetricPlan::kFirstCountWord];
    if (std::any_of(first, first + group.counters, [](double weight) { return weight != 0; }))
      bits |= 1U << index;
  }
  return bits;
}

struct Condition {
  MetricState state;
  std::string_view reason;
};

Condition ConditionOf(const MetricPlan::Metric& metric) {
  if (metric.why_unavailable[0] != 0) return {MetricState::kUnavailable, metric.why_unavailable.data()};
  if (metric.whole_socket) {
    const bool is_silent = MonotonicNs() > metrics.plan->polled_at_ns + kLongestSilenceNs;
    return {MetricState::kCounted, is_silent ? "flip-papi has stopped reading it" : ""};
  }
  const uint32_t groups = GroupsOf(metric);
  const char* loss = metrics.loss;
  if ((groups & ~metrics.groups_that_ran) != 0)
    return {MetricState::kUnavailable, loss != nullptr ? loss : "it never got a turn on the processor"};
  return {(groups & metrics.groups_that_waited) != 0 ? MetricState::kMultiplexed : MetricState::kCounted,
          loss != nullptr ? loss : ""};
}

}  // namespace

void AddMetricRecords(format::RecordSink& sink) {
  if (metrics.plan == nullptr) return;
  for (const MetricPlan::Metric& metric : metrics.plan->metrics()) {
    const Condition condition = ConditionOf(metric);
    sink.Add(format::MetricRecord{condition.state, metric.whole_socket},
             {metric.name.data(), metric.unit.data(), condition.reason});
  }
}

void AddMetricValues(ThreadState& state, uint32_t timings, format::RecordSink& sink) {
  if (!metrics_service.listens) return;
  const ThreadCounters& counters = MetricsOf(state).counters;
  const uint32_t rows = std::min(timings, counters.rows());
  if (rows == 0) return;
  const MetricPlan& plan = *metrics.plan;
  const auto words_of = [&](uint32_t timing) {
    Words words{};
    std::ranges::copy(counters.Row(timing), words.begin());
    return words;
  };
  Words thread{};
  for (uint32_t timing = 0; timing < rows; ++timing) {
    const std::span<const int64_t> row = counters.Row(timing);
    for (uint32_t word = 0; word < row.size(); ++word) thread[word] += static_cast<double>(row[word]);
  }
  for (uint32_t timing = 0; timing < rows; ++timing) {
    Words words = words_of(timing);
    for (const MetricPlan::Group& group : plan.groups()) MakeUpForWaiting(group, thread, words);
    for (uint32_t index = 0; index < plan.metric_count; ++index) {
      const auto whole = static_cast<int64_t>(std::inner_product(
          words.begin(), words.begin() + plan.words(), plan.all_metrics[index].weights.begin(), 0.0));
      const int64_t value =
          MetricsOf(state).tallies.Recorded(uint64_t{timing} * plan.metric_count + index, whole);
      if (value != 0) sink.Add(format::MetricValueRecord{timing, index, value});
    }
  }
}

}  // namespace flip::runtime
