#include "runtime/services/metrics/records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <string_view>

#include "format/metric_records.h"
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

Words WordsOf(const ThreadCounters& counters, uint32_t timing) {
  Words words{};
  std::ranges::copy(counters.Row(timing), words.begin());
  return words;
}

Words WordsOfThread(const ThreadCounters& counters) {
  Words thread{};
  for (uint32_t timing = 0, rows = counters.rows(); timing < rows; ++timing) {
    const std::span<const int64_t> row = counters.Row(timing);
    for (uint32_t word = 0; word < row.size(); ++word) thread[word] += static_cast<double>(row[word]);
  }
  return thread;
}

bool IsForOneKindOfCore(uint32_t groups) {
  return groups != 0 && metrics.plan->all_groups[std::countr_zero(groups)].core_kind != 0;
}

bool HasSeenAllCores(uint32_t groups) {
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (!CoverAllCores(metrics.plan->groups(), groups, WordsOfThread(MetricsOf(*thread).counters)))
      return false;
  }
  return true;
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
  const bool is_hybrid = IsForOneKindOfCore(groups);
  if (is_hybrid ? (groups & metrics.groups_that_ran) == 0 : (groups & ~metrics.groups_that_ran) != 0)
    return {MetricState::kUnavailable, loss != nullptr ? loss : "it never got a turn on the processor"};
  const std::string_view lack = loss != nullptr ? loss : metric.what_it_lacks.data();
  if (!is_hybrid)
    return {(groups & metrics.groups_that_waited) != 0 ? MetricState::kMultiplexed : MetricState::kCounted,
            lack};
  constexpr std::string_view kSomeCores =
      "this processor has several kinds of cores, and it was not counted on all that the program used; bind "
      "the program to one kind, or give fewer events";
  return {MetricState::kCounted, HasSeenAllCores(groups) ? lack : kSomeCores};
}

void AddValues(MetricsSlot& slot, uint32_t timings, const Words& thread, format::RecordSink& sink) {
  const MetricPlan& plan = *metrics.plan;
  std::array<uint32_t, MetricPlan::kMaxMetrics> groups{};
  std::ranges::transform(plan.metrics(), groups.begin(), GroupsOf);
  for (uint32_t timing = 0; timing < timings; ++timing) {
    Words words = WordsOf(slot.counters, timing);
    for (const MetricPlan::Group& group : plan.groups()) MakeUpForWaiting(group, thread, words);
    for (uint32_t index = 0; index < plan.metric_count; ++index) {
      const auto whole = static_cast<int64_t>(std::inner_product(
          words.begin(), words.begin() + plan.words(), plan.all_metrics[index].weights.begin(), 0.0));
      const int64_t value = slot.tallies.Recorded(uint64_t{timing} * plan.metric_count + index, whole);
      if (value == 0) continue;
      sink.Add(format::MetricValueRecord{timing, index, value});
      double relative = 0;
      for (uint32_t bits = groups[index]; bits != 0; bits &= bits - 1)
        relative = std::max(relative, RelativeVariance(plan.all_groups[std::countr_zero(bits)], words));
      const auto real = static_cast<double>(value);
      if (relative > 0) sink.Add(format::MetricVarianceRecord{timing, index, relative * real * real});
    }
  }
}

void AddSamples(MetricsSlot& slot, uint32_t timings, uint32_t nodes, const Words& thread,
                format::RecordSink& sink) {
  const MetricPlan& plan = *metrics.plan;
  const EventSampler& sampler = slot.counters.sampler();
  // What one event of each counter stands for, as a multiplexed one is sampled only during its turns.
  Words scales = thread;
  std::array<uint32_t, MetricPlan::kMaxCounters> words{};
  for (const MetricPlan::Group& group : plan.groups()) {
    for (uint32_t i = 0; i < group.counters; ++i)
      scales[words[group.first_counter + i] = group.first_word + MetricPlan::kFirstCountWord + i] = 1;
    MakeUpForWaiting(group, thread, scales);
  }
  const auto factor = [&](uint32_t metric, uint32_t counter) {
    return plan.all_metrics[metric].weights[words[counter]] * scales[words[counter]];
  };

  for (uint32_t metric = 0; metric < plan.metric_count; ++metric) {
    double period = 0;
    for (uint32_t counter = 0; counter < plan.counter_count; ++counter) {
      period = std::max(
          period, std::abs(factor(metric, counter)) * static_cast<double>(sampler.longest_period(counter)));
    }
    const bool counts_time = plan.all_metrics[metric].counts_time;
    sink.Add(format::MetricSamplingRecord{
        metric, counts_time ? format::MetricSource::kCpuTime : format::MetricSource::kEvents, period});
  }
  for (uint32_t i = 0, count = sampler.tallies().size(); i < count; ++i) {
    const EventTally& tally = sampler.tallies()[i];
    const auto weight = static_cast<double>(slot.sample_tallies.Recorded(uint64_t{2} * i, tally.weight));
    const auto squares =
        static_cast<double>(slot.sample_tallies.Recorded(uint64_t{2} * i + 1, tally.squares));
    if (weight == 0 || tally.timing >= timings || tally.node >= nodes) continue;
    for (uint32_t metric = 0; metric < plan.metric_count; ++metric) {
      const double scale = factor(metric, tally.counter);
      const double unit = scale * static_cast<double>(SquaresUnit(tally.counter));
      if (scale == 0) continue;
      sink.Add(format::MetricSampleRecord{tally.timing, tally.node, metric, 0, scale * weight,
                                          unit * unit * squares});
    }
  }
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

void AddMetricValues(ThreadState& state, uint32_t timings, uint32_t nodes, format::RecordSink& sink) {
  if (!metrics_service.listens) return;
  MetricsSlot& slot = MetricsOf(state);
  const uint32_t rows = std::min(timings, slot.counters.rows());
  if (rows == 0) return;
  const Words thread = WordsOfThread(slot.counters);
  AddValues(slot, rows, thread, sink);
  AddSamples(slot, rows, nodes, thread, sink);
}

}  // namespace flip::runtime
