// Adds up the run's metrics by function and by call path, and its resource usage.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "analysis/run/aggregates/aggregate.h"
#include "analysis/run/merge/metric_shares.h"

namespace flip::analysis {
namespace {

using format::MetricState;
using format::UsageRecord;

// A function or a call path. Paths are numbered in order of arrival, from 0 for the root.
enum class Subject : uint64_t {};
Subject SubjectOfFunction(FunctionId id) { return Subject{id}; }
Subject SubjectOfPath(uint32_t path) { return Subject{uint64_t{1} << 32 | path}; }

using Portions = absl::flat_hash_map<Subject, MetricPortion>;

Portions PortionsOf(const MetricShares& shares, std::span<const uint32_t> paths) {
  Portions portions;
  for (const auto& [function, portion] : shares.functions) portions[SubjectOfFunction(function)] = portion;
  for (size_t node = 0; node < paths.size(); ++node) {
    const MetricPortion& portion = shares.nodes[node];
    if (portion.total.value != 0 || portion.total_is_shared) portions[SubjectOfPath(paths[node])] += portion;
  }
  return portions;
}

MetricPortion PortionOf(const Portions& portions, Subject subject) {
  const auto found = portions.find(subject);
  return found != portions.end() ? found->second : MetricPortion{};
}

// A quantity that all who run at the same time share, such as wall time or a socket's energy. Of their
// values the largest counts. Those of processes that ran one after the other add up.
class SharedValues {
 public:
  void Add(const format::ProcessRecord& process, const Portions& values) {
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

  void AddTo(Portions& sums) const {
    for (const auto& [begin_ns, period] : periods_) Sum(period.values, sums);
  }

  static void Sum(const Portions& terms, Portions& sums) {
    for (const auto& [subject, term] : terms) sums[subject] += term;
  }

 private:
  struct Period {
    uint64_t end_ns = 0;
    Portions values;
  };

  static void KeepLargest(const Portions& from, Portions& to) {
    for (const auto& [subject, portion] : from) {
      MetricPortion& largest = to[subject];
      largest = {std::ranges::max(largest.self, portion.self, {}, &MetricEstimate::value),
                 std::ranges::max(largest.total, portion.total, {}, &MetricEstimate::value),
                 largest.self_is_shared || portion.self_is_shared,
                 largest.total_is_shared || portion.total_is_shared};
    }
  }

  std::map<uint64_t, Period> periods_;  // By their start. They do not overlap.
};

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
bool WasAlwaysTimed(const Function& function) {
  return function.tier == format::Tier::kTimed && function.tier_changes == 0 &&
         function.figures.time == Basis::kMeasured;
}

// Each node's own time, placed like the metrics that it will divide.
std::vector<double> TimesOf(const ThreadTree& tree, bool is_shared_out) {
  std::vector<double> times(tree.nodes.size());
  for (const Share& share : tree.shares)
    times[is_shared_out ? share.to : share.from] += static_cast<double>(share.amounts.self_ns);
  return times;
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
    const std::vector<uint32_t> paths = PathsOf(tree);
    const bool is_shared_out = !thread.metric_sampling.empty();
    if (!is_shared_out && !thread.metric_values.empty()) profile_.metrics.are_shared_out = false;
    times_.Add(file.record, PortionsOf(SumUpTree(tree, outermost, TimesOf(tree, is_shared_out)), paths));

    absl::flat_hash_set<uint32_t> counted;
    for (const format::MetricValueRecord& value : thread.metric_values) counted.insert(value.metric);
    for (const uint32_t index : counted) {
      const format::MetricRecord& record = file.metrics[index].record;
      if (record.state == MetricState::kUnavailable) continue;
      MetricSums& sums = sums_[own_indices_[index]];
      const MetricShares shares = ShareOutMetric(thread, tree, outermost, index);
      sums.period = std::max(sums.period, shares.period);
      sums.unplaced += shares.unplaced;
      sums.pathless += shares.pathless;
      if (record.whole_socket != 0) {
        sums.by_host[file.host].Add(file.record, PortionsOf(shares, paths));
      } else {
        SharedValues::Sum(PortionsOf(shares, paths), sums.values);
      }
    }
  }

  void Finish(std::span<const FunctionId> new_ids) override {
    MetricTotals& totals = profile_.metrics;
    if (processes_with_usage_ == processes_) totals.usage = usage_;
    totals.functions.resize(profile_.functions.size());
    times_.AddTo(all_times_);
    for (MetricSums& sums : sums_) {
      for (const auto& [host, shared] : sums.by_host) shared.AddTo(sums.values);
      sums.whole = PortionOf(sums.values, SubjectOfFunction(kRootFunction)).total.value;
      totals.metrics.push_back(Conclude(sums));
    }
    totals.run = ValuesOf(SubjectOfFunction(kRootFunction), MetricBasis::kMeasured, MetricBasis::kMeasured);
    totals.run.time_ns = profile_.wall_ns - std::min(profile_.wall_ns, least_unrecorded_ns_.value_or(0));
    if (sums_.empty()) return;

    std::vector<FunctionId> old_ids(new_ids.size());
    for (FunctionId id = 0; id < new_ids.size(); ++id) old_ids[new_ids[id]] = id;
    std::vector<uint64_t> samples(profile_.nodes.size());
    for (size_t i = samples.size(); i-- > 1;)
      samples[profile_.nodes[i].parent] += samples[i] += profile_.nodes[i].figures.samples;

    std::vector<uint64_t> samples_of_functions(profile_.functions.size());
    std::vector<uint32_t> paths(profile_.nodes.size());
    totals.nodes.reserve(paths.size());
    for (NodeIndex i = 0; i < paths.size(); ++i) {
      const Node& node = profile_.nodes[i];
      if (i != kRootNode) paths[i] = Path(paths[node.parent], old_ids[node.function]);
      totals.nodes.push_back(
          ValuesOf(SubjectOfPath(paths[i]), profile_.functions[node.function], node.figures, samples[i]));
      samples_of_functions[node.function] += samples[i];
    }
    for (FunctionId id = kRootFunction + 1; id < totals.functions.size(); ++id) {
      const Function& function = profile_.functions[id];
      totals.functions[id] =
          ValuesOf(SubjectOfFunction(old_ids[id]), function, function.figures, samples_of_functions[id]);
    }
  }

 private:
  struct MetricSums {
    Metric metric;
    uint64_t processes = 0;  // That have counted it.
    Portions values;
    std::map<std::string, SharedValues> by_host;
    double whole = 0;  // The run's count.
    // See MetricShares.
    double period = 0;
    double unplaced = 0;
    double pathless = 0;
  };

  uint32_t Path(uint32_t caller, FunctionId function) {
    return paths_.try_emplace({caller, function}, paths_.size() + 1).first->second;
  }

  std::vector<uint32_t> PathsOf(const ThreadTree& tree) {
    std::vector<uint32_t> paths(tree.nodes.size());
    for (size_t i = 1; i < paths.size(); ++i)
      paths[i] = Path(paths[tree.nodes[i].parent], tree.nodes[i].function);
    return paths;
  }

  // `doubt` may belong to it or not, whatever the samples say. It cannot be more than `most`.
  [[nodiscard]] Count CountOf(const MetricSums& sums, const MetricEstimate& estimate, MetricBasis basis,
                              double doubt, double most) const {
    if (!profile_.metrics.are_shared_out) {
      const bool is_exact = basis == MetricBasis::kMeasured && sums.metric.basis == MetricBasis::kMeasured;
      return {estimate.value, is_exact ? std::optional(0.0) : std::nullopt};
    }
    const double by_chance = 2 * std::sqrt(estimate.variance);
    if (basis == MetricBasis::kMeasured) return {estimate.value, by_chance};
    // So many periods pass without a sample one time in twenty.
    constexpr double kUnseenPeriods = 3;
    const double error = std::hypot(by_chance, estimate.drift, kUnseenPeriods * sums.period) + doubt;
    const double possible = std::max(estimate.value, most - estimate.value);
    return {estimate.value, sums.metric.basis == MetricBasis::kEstimated ? error : std::min(error, possible)};
  }

  [[nodiscard]] MetricValues ValuesOf(Subject subject, MetricBasis self_basis,
                                      MetricBasis total_basis) const {
    constexpr double kLongestNs = 1e19;
    MetricValues counts;
    counts.self_basis = self_basis;
    counts.total_basis = total_basis;
    counts.time_ns = static_cast<uint64_t>(std::min(PortionOf(all_times_, subject).total.value, kLongestNs));
    const bool is_path = subject >= SubjectOfPath(0);
    for (const MetricSums& sums : sums_) {
      const MetricPortion portion = PortionOf(sums.values, subject);
      const Count total = counts.total.emplace_back(
          CountOf(sums, portion.total, total_basis, sums.unplaced + sums.pathless, sums.whole));
      counts.self.push_back(CountOf(sums, portion.self, self_basis,
                                    sums.unplaced + (is_path ? sums.pathless : 0),
                                    std::min(total.value + total.error.value_or(0), sums.whole)));
    }
    return counts;
  }

  // `figures` are the function's own, or those of one of its nodes, which have so many samples in all.
  [[nodiscard]] MetricValues ValuesOf(Subject subject, const Function& function, const Figures& figures,
                                      uint64_t samples) const {
    using enum MetricBasis;
    MetricPortion of_any_metric;
    for (const MetricSums& sums : sums_) of_any_metric += PortionOf(sums.values, subject);
    const bool is_timed =
        WasAlwaysTimed(function) && figures.time == Basis::kMeasured && !of_any_metric.total_is_shared;
    const MetricBasis without_samples = figures.time == Basis::kSampled ? kUnavailable : kPartial;
    const MetricBasis total = is_timed                          ? kMeasured
                              : profile_.metrics.are_shared_out ? kEstimated
                                                                : without_samples;
    const bool is_shared = figures.self_time != Basis::kMeasured || of_any_metric.self_is_shared;
    MetricValues counts = ValuesOf(subject, std::max(total, is_shared ? kEstimated : kMeasured), total);
    if (total == kEstimated) counts.time_error = 2 / std::sqrt(static_cast<double>(samples) + 1);
    return counts;
  }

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

  absl::flat_hash_map<std::pair<uint32_t, FunctionId>, uint32_t> paths_;  // By the caller's path.
  uint64_t processes_ = 0;
  uint64_t processes_with_usage_ = 0;
  std::optional<uint64_t> least_unrecorded_ns_;
  UsageRecord usage_{};
  SharedValues times_;
  Portions all_times_;
  std::map<std::string, size_t> indices_;  // Into sums_, by name.
  std::vector<size_t> own_indices_;        // The same for the metrics of the current process.
  std::vector<MetricSums> sums_;
};

}  // namespace

std::unique_ptr<Aggregate> MakeMetrics(Totals& totals) { return std::make_unique<Metrics>(totals); }

}  // namespace flip::analysis
