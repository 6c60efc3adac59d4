#include "analysis/counters/counters.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "analysis/run/processes.h"

namespace flip::analysis {
namespace {

using format::MetricState;
using format::UsageRecord;

struct Amounts {
  double self = 0;
  double total = 0;
};
using AmountsByFunction = absl::flat_hash_map<FunctionId, Amounts>;

// A quantity that all who run at the same time share, such as wall time or a socket's energy. Of their
// amounts the largest counts. Those of processes that ran one after the other add up.
class SharedAmounts {
 public:
  void Add(const format::ProcessRecord& process, const AmountsByFunction& amounts) {
    Period joined{.end_ns = process.start_unix_ns, .amounts = {}};
    AddSaturating(joined.end_ns, process.wall_ns);
    uint64_t begin_ns = process.start_unix_ns;
    for (auto later = periods_.upper_bound(joined.end_ns); later != periods_.begin();) {
      const auto period = std::prev(later);
      if (period->second.end_ns < begin_ns) break;
      begin_ns = std::min(begin_ns, period->first);
      joined.end_ns = std::max(joined.end_ns, period->second.end_ns);
      if (period->second.amounts.size() > joined.amounts.size()) joined.amounts.swap(period->second.amounts);
      KeepLargest(period->second.amounts, joined.amounts);
      periods_.erase(period);
    }
    KeepLargest(amounts, joined.amounts);
    periods_[begin_ns] = std::move(joined);
  }

  void AddTo(AmountsByFunction& sums) const {
    for (const auto& [begin_ns, period] : periods_) Sum(period.amounts, sums);
  }

  static void Sum(const AmountsByFunction& terms, AmountsByFunction& sums) {
    for (const auto& [function, term] : terms) {
      Amounts& sum = sums[function];
      sum = {sum.self + term.self, sum.total + term.total};
    }
  }

 private:
  struct Period {
    uint64_t end_ns = 0;
    AmountsByFunction amounts;
  };

  static void KeepLargest(const AmountsByFunction& from, AmountsByFunction& to) {
    for (const auto& [function, amounts] : from) {
      Amounts& largest = to[function];
      largest = {std::max(largest.self, amounts.self), std::max(largest.total, amounts.total)};
    }
  }

  std::map<uint64_t, Period> periods_;  // By their start. They do not overlap.
};

// `by_node` holds each node's own amount. The root's total is the thread's.
AmountsByFunction SumByFunction(const ThreadTree& tree, const std::vector<bool>& outermost,
                                std::vector<double> by_node) {
  AmountsByFunction amounts;
  for (size_t i = 0; i < by_node.size(); ++i) {
    // Taking off FLIP's own share can leave a little less than nothing.
    by_node[i] = std::max(by_node[i], 0.0);
    if (by_node[i] != 0) amounts[tree.nodes[i].function].self += by_node[i];
  }
  for (size_t i = by_node.size(); i-- > 0;) {
    if (by_node[i] == 0) continue;
    if (i != kRootNode) by_node[tree.nodes[i].parent] += by_node[i];
    if (i == kRootNode || outermost[i]) amounts[tree.nodes[i].function].total += by_node[i];
  }
  return amounts;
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

class CounterSums {
 public:
  explicit CounterSums(const Profile& profile) : profile_(profile), was_timed_(profile.functions.size()) {}

  void Add(const MappedProcess& process) {
    const format::ProcessFile& file = process.file;
    ++processes_;
    least_unrecorded_ns_ = std::min(least_unrecorded_ns_.value_or(UINT64_MAX), UnrecordedNs(file));
    if (file.usage) {
      ++processes_with_usage_;
      AddUsage(*file.usage, usage_);
    }
    std::vector<size_t> indices;
    indices.reserve(file.metrics.size());
    for (const format::Metric& metric : file.metrics) indices.push_back(AddMetric(metric));
    for (size_t i = 0; i < file.threads.size() && !indices.empty(); ++i)
      AddThread(file, file.threads[i], process.trees[i], indices);
  }

  MetricTotals Finish() && {
    MetricTotals counters;
    if (processes_with_usage_ == processes_) counters.usage = usage_;
    counters.functions.resize(profile_.functions.size());
    for (FunctionId id = 0; id < counters.functions.size(); ++id) {
      MetricValues& counts = counters.functions[id];
      counts.basis =
          id == kRootFunction ? MetricBasis::kMeasured : CoverageOf(profile_.functions[id], was_timed_[id]);
      counts.self.resize(sums_.size());
      counts.total.resize(sums_.size());
    }
    AmountsByFunction times;
    times_.AddTo(times);
    constexpr double kLongestNs = 1e19;
    for (const auto& [function, ns] : times)
      counters.functions[function].time_ns = static_cast<uint64_t>(std::min(ns.total, kLongestNs));

    for (MetricSums& sums : sums_) {
      for (const auto& [host, shared] : sums.by_host) shared.AddTo(sums.amounts);
      for (const auto& [function, amounts] : sums.amounts) {
        MetricValues& counts = counters.functions[function];
        counts.self[counters.metrics.size()] = amounts.self;
        counts.total[counters.metrics.size()] = amounts.total;
      }
      counters.metrics.push_back(Conclude(sums));
    }
    counters.run = std::exchange(counters.functions[kRootFunction], {});
    counters.run.time_ns = profile_.wall_ns - std::min(profile_.wall_ns, least_unrecorded_ns_.value_or(0));
    return counters;
  }

 private:
  struct MetricSums {
    Metric metric;
    uint64_t processes = 0;  // That have counted it.
    AmountsByFunction amounts;
    std::map<std::string, SharedAmounts> by_host;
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

  void AddThread(const format::ProcessFile& file, const format::Thread& thread, const ThreadTree& tree,
                 const std::vector<size_t>& indices) {
    if (tree.nodes.empty()) return;
    const std::vector<bool> outermost = tree.Outermost();
    for (const ThreadNode& node : tree.nodes) {
      if (node.timed) was_timed_[node.function] = true;
    }
    std::vector<double> times(tree.nodes.size());
    for (const format::TimingRecord& timing : thread.timings)
      times[tree.node_of_record[timing.node]] += static_cast<double>(timing.self_ns);
    times_.Add(file.record, SumByFunction(tree, outermost, std::move(times)));

    std::map<uint32_t, std::vector<double>> values;
    for (const format::MetricValueRecord& value : thread.metric_values) {
      std::vector<double>& by_node = values[value.metric];
      by_node.resize(tree.nodes.size());
      by_node[tree.node_of_record[thread.timings[value.timing].node]] += static_cast<double>(value.value);
    }
    for (auto& [index, by_node] : values) {
      const format::MetricRecord& record = file.metrics[index].record;
      if (record.state == MetricState::kUnavailable) continue;
      MetricSums& sums = sums_[indices[index]];
      const AmountsByFunction amounts = SumByFunction(tree, outermost, std::move(by_node));
      if (record.whole_socket != 0) {
        sums.by_host[file.host].Add(file.record, amounts);
      } else {
        SharedAmounts::Sum(amounts, sums.amounts);
      }
    }
  }

  const Profile& profile_;
  std::vector<bool> was_timed_;
  uint64_t processes_ = 0;
  uint64_t processes_with_usage_ = 0;
  std::optional<uint64_t> least_unrecorded_ns_;
  UsageRecord usage_{};
  SharedAmounts times_;
  std::map<std::string, size_t> indices_;
  std::vector<MetricSums> sums_;
};

}  // namespace

MetricTotals LoadCounters(const std::string& path, const Profile& profile) {
  CounterSums sums(profile);
  ForEachProcess(path, profile, [&](const MappedProcess& process) { sums.Add(process); });
  return std::move(sums).Finish();
}

}  // namespace flip::analysis
