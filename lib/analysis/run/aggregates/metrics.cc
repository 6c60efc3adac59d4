// Adds up the run's metrics by function, and its resource usage.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "analysis/run/aggregates/aggregate.h"

namespace flip::analysis {
namespace {

using format::MetricState;
using format::UsageRecord;

struct Values {
  double self = 0;
  double total = 0;
};
using ValuesByFunction = absl::flat_hash_map<FunctionId, Values>;

// A quantity that all who run at the same time share, such as wall time or a socket's energy. Of their
// values the largest counts. Those of processes that ran one after the other add up.
class SharedValues {
 public:
  void Add(const format::ProcessRecord& process, const ValuesByFunction& values) {
    Period joined{.end_ns = process.start_unix_ns, .values = {}};
    AddSaturating(joined.end_ns, process.wall_ns);
    uint64_t begin_ns = process.start_unix_ns;
    for (auto later = periods_.upper_bound(joined.end_ns); later != periods_.begin();) {
      const auto period = std::prev(later);
      if (period->second.end_ns < begin_ns) break;
      begin_ns = std::min(begin_ns, period->first);
      joined.end_ns = std::max(joined.end_ns, period->second.end_ns);
      if (period->second.values.size() > joined.values.size()) joined.values.swap(period->second.values);
      KeepLargest(period->second.values, joined.values);
      periods_.erase(period);
    }
    KeepLargest(values, joined.values);
    periods_[begin_ns] = std::move(joined);
  }

  void AddTo(ValuesByFunction& sums) const {
    for (const auto& [begin_ns, period] : periods_) Sum(period.values, sums);
  }

  static void Sum(const ValuesByFunction& terms, ValuesByFunction& sums) {
    for (const auto& [function, term] : terms) {
      Values& sum = sums[function];
      sum = {sum.self + term.self, sum.total + term.total};
    }
  }

 private:
  struct Period {
    uint64_t end_ns = 0;
    ValuesByFunction values;
  };

  static void KeepLargest(const ValuesByFunction& from, ValuesByFunction& to) {
    for (const auto& [function, values] : from) {
      Values& largest = to[function];
      largest = {std::max(largest.self, values.self), std::max(largest.total, values.total)};
    }
  }

  std::map<uint64_t, Period> periods_;  // By their start. They do not overlap.
};

// `by_node` holds each node's own amount. The root's total is the thread's.
ValuesByFunction SumByFunction(const ThreadTree& tree, const std::vector<bool>& outermost,
                               std::vector<double> by_node) {
  ValuesByFunction values;
  for (size_t i = 0; i < by_node.size(); ++i) {
    // Taking off FLIP's own share can leave a little less than nothing.
    by_node[i] = std::max(by_node[i], 0.0);
    if (by_node[i] != 0) values[tree.nodes[i].function].self += by_node[i];
  }
  for (size_t i = by_node.size(); i-- > 0;) {
    if (by_node[i] == 0) continue;
    if (i != kRootNode) by_node[tree.nodes[i].parent] += by_node[i];
    if (i == kRootNode || outermost[i]) values[tree.nodes[i].function].total += by_node[i];
  }
  return values;
}

void AddUsage(const UsageRecord& term, UsageRecord& sum) {
  for (const auto field : {&UsageRecord::user_ns, &UsageRecord::system_ns, &UsageRecord::minor_faults,
                           &UsageRecord::major_faults, &UsageRecord::block_reads, &UsageRecord::block_writes,
                           &UsageRecord::voluntary_switches, &UsageRecord::involuntary_switches}) {
    AddSaturating(sum.*field, term.*field);
  }
  sum.max_resident_bytes = std::max(sum.max_resident_bytes, term.max_resident_bytes);
}

// Mostly the time between flip_stop() and flip_start(), in which nothing is counted.
uint64_t UnrecordedNs(const format::ProcessFile& file) {
  uint64_t longest_ns = 0;
  for (const format::Thread& thread : file.threads) {
    uint64_t thread_ns = 0;
    for (const format::TimingRecord& timing : thread.timings)
      AddSaturating(thread_ns, static_cast<uint64_t>(std::max<int64_t>(timing.self_ns, 0)));
    longest_ns = std::max(longest_ns, thread_ns);
  }
  return file.record.wall_ns - std::min(file.record.wall_ns, longest_ns);
}

// A function that has changed its tier may have done so in the middle of a call.
MetricBasis CoverageOf(const Function& function, bool was_timed) {
  if (!was_timed) return MetricBasis::kUnavailable;
  const bool always_timed = function.tier == format::Tier::kTimed && function.tier_changes == 0 &&
                            function.figures.time == Basis::kMeasured;
  return always_timed ? MetricBasis::kMeasured : MetricBasis::kPartial;
}

class Metrics final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    const format::ProcessFile& file = process.file;
    ++processes_;
    least_unrecorded_ns_ = std::min(least_unrecorded_ns_.value_or(UINT64_MAX), UnrecordedNs(file));
    if (file.usage) {
      ++processes_with_usage_;
      AddUsage(*file.usage, usage_);
    }
    own_indices_.clear();
    for (const format::Metric& metric : file.metrics) own_indices_.push_back(AddMetric(metric));
  }

  void AddThread(const MappedProcess& process, const format::Thread& thread,
                 const ThreadTree& tree) override {
    const format::ProcessFile& file = process.file;
    if (file.metrics.empty()) return;
    const std::vector<bool> outermost = tree.Outermost();
    for (const ThreadNode& node : tree.nodes) {
      if (node.timed) timed_.insert(node.function);
    }
    std::vector<double> times(tree.nodes.size());
    for (const format::TimingRecord& timing : thread.timings)
      times[tree.node_of_record[timing.node]] += static_cast<double>(timing.self_ns);
    times_.Add(file.record, SumByFunction(tree, outermost, std::move(times)));

    std::map<uint32_t, std::vector<double>> by_metric;
    for (const format::MetricValueRecord& value : thread.metric_values) {
      std::vector<double>& by_node = by_metric[value.metric];
      by_node.resize(tree.nodes.size());
      by_node[tree.node_of_record[thread.timings[value.timing].node]] += static_cast<double>(value.value);
    }
    for (auto& [index, by_node] : by_metric) {
      const format::MetricRecord& record = file.metrics[index].record;
      if (record.state == MetricState::kUnavailable) continue;
      MetricSums& sums = sums_[own_indices_[index]];
      const ValuesByFunction values = SumByFunction(tree, outermost, std::move(by_node));
      if (record.whole_socket != 0) {
        sums.by_host[file.host].Add(file.record, values);
      } else {
        SharedValues::Sum(values, sums.values);
      }
    }
  }

  void Finish(std::span<const FunctionId> new_ids) override {
    MetricTotals& totals = profile_.metrics;
    if (processes_with_usage_ == processes_) totals.usage = usage_;
    totals.functions.resize(profile_.functions.size());
    for (FunctionId id = 0; id < totals.functions.size(); ++id) {
      MetricValues& counts = totals.functions[new_ids[id]];
      counts.basis = id == kRootFunction ? MetricBasis::kMeasured
                                         : CoverageOf(profile_.functions[new_ids[id]], timed_.contains(id));
      counts.self.resize(sums_.size());
      counts.total.resize(sums_.size());
    }
    ValuesByFunction times;
    times_.AddTo(times);
    constexpr double kLongestNs = 1e19;
    for (const auto& [function, ns] : times)
      totals.functions[new_ids[function]].time_ns = static_cast<uint64_t>(std::min(ns.total, kLongestNs));

    for (MetricSums& sums : sums_) {
      for (const auto& [host, shared] : sums.by_host) shared.AddTo(sums.values);
      for (const auto& [function, values] : sums.values) {
        MetricValues& counts = totals.functions[new_ids[function]];
        counts.self[totals.metrics.size()] = values.self;
        counts.total[totals.metrics.size()] = values.total;
      }
      totals.metrics.push_back(Conclude(sums));
    }
    totals.run = std::exchange(totals.functions[kRootFunction], {});
    totals.run.time_ns = profile_.wall_ns - std::min(profile_.wall_ns, least_unrecorded_ns_.value_or(0));
  }

 private:
  struct MetricSums {
    Metric metric;
    uint64_t processes = 0;  // That have counted it.
    ValuesByFunction values;
    std::map<std::string, SharedValues> by_host;
  };

  size_t AddMetric(const format::Metric& found) {
    const auto [entry, is_new] = indices_.try_emplace(found.name, sums_.size());
    if (is_new) sums_.emplace_back().metric.name = found.name;
    MetricSums& sums = sums_[entry->second];
    Metric& metric = sums.metric;
    if (metric.unit.empty()) metric.unit = found.unit;
    if (metric.reason.empty()) metric.reason = found.reason;
    metric.whole_socket = metric.whole_socket || found.record.whole_socket != 0;
    if (found.record.state == MetricState::kMultiplexed) metric.basis = MetricBasis::kEstimated;
    if (found.record.state != MetricState::kUnavailable) ++sums.processes;
    return entry->second;
  }

  [[nodiscard]] Metric Conclude(const MetricSums& sums) const {
    Metric metric = sums.metric;
    if (sums.processes == 0) {
      metric.basis = MetricBasis::kUnavailable;
    } else if (sums.processes < processes_) {
      metric.basis = MetricBasis::kPartial;
      metric.reason = absl::StrCat("only ", sums.processes, " of ", processes_, " processes counted it",
                                   metric.reason.empty() ? "" : ": ", metric.reason);
    } else if (!metric.reason.empty()) {
      metric.basis = MetricBasis::kPartial;
    }
    return metric;
  }

  absl::flat_hash_set<FunctionId> timed_;
  uint64_t processes_ = 0;
  uint64_t processes_with_usage_ = 0;
  std::optional<uint64_t> least_unrecorded_ns_;
  UsageRecord usage_{};
  SharedValues times_;
  std::map<std::string, size_t> indices_;  // Into sums_, by name.
  std::vector<size_t> own_indices_;        // The same for the metrics of the current process.
  std::vector<MetricSums> sums_;
};

}  // namespace

std::unique_ptr<Aggregate> MakeMetrics(Totals& totals) { return std::make_unique<Metrics>(totals); }

}  // namespace flip::analysis
