#include "analysis/run/merge/metric_shares.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace flip::analysis {
namespace {

struct Hits {
  double weight = 0;
  double squares = 0;

  Hits& operator+=(const Hits& other) { return *this = {weight + other.weight, squares + other.squares}; }
};
using HitsByNode = std::map<NodeIndex, Hits>;

// What the timings of one node have counted, and where their samples were.
struct MetricPool {
  double value = 0;
  double variance = 0;
  HitsByNode by_events;
  HitsByNode by_time;
};

Hits SumOfHits(const HitsByNode& hits) {
  Hits sum;
  for (const auto& [node, at_node] : hits) sum += at_node;
  return sum;
}

bool HasHitsElsewhere(const HitsByNode& hits, NodeIndex own) { return hits.size() > hits.count(own); }

// Expects only the nodes' own estimates.
void AddUpTotals(const ThreadTree& tree, const std::vector<bool>& outermost, MetricShares& shares) {
  for (size_t i = shares.nodes.size(); i-- > 0;) {
    MetricPortion& node = shares.nodes[i];
    // Taking off FLIP's own share can leave a little less than nothing.
    node.self.value = std::max(node.self.value, 0.0);
    node.total += node.self;
    if (node.total.value == 0) continue;
    if (i != kRootNode) shares.nodes[tree.nodes[i].parent].total += node.total;
    MetricPortion& function = shares.functions[tree.nodes[i].function];
    function.self += node.self;
    if (i == kRootNode || outermost[i]) function.total += node.total;
  }
}

class MetricSharer {
 public:
  MetricSharer(const format::Thread& thread, const ThreadTree& tree, const std::vector<bool>& outermost)
      : thread_(thread), tree_(tree), outermost_(outermost), above_pool_(tree.nodes.size(), kNoPool) {
    shares_.nodes.resize(tree.nodes.size());
  }

  MetricShares Share(uint32_t metric) && {
    GatherValues(metric);
    const auto sampling =
        std::ranges::find(thread_.metric_sampling, metric, &format::MetricSamplingRecord::metric);
    if (sampling != thread_.metric_sampling.end()) GatherHits(*sampling);

    for (const auto& [node, pool] : pools_) Spread(node, pool);
    AddUpTotals(tree_, outermost_, shares_);
    // These errors do not add up along the tree: what one callee lacks, another has.
    for (const auto& [node, pool] : pools_) AddErrors(node, pool);
    if (const auto lost = shares_.functions.find(kUnknownCallers); lost != shares_.functions.end())
      shares_.pathless = lost->second.total.value;
    return std::move(shares_);
  }

 private:
  static constexpr NodeIndex kNoPool = ~NodeIndex{0};
  // A call that has counted so many periods rarely has no sample by chance.
  static constexpr double kSurelySampled = 4;

  [[nodiscard]] NodeIndex NodeOfTiming(uint32_t timing) const {
    return tree_.node_of_record[thread_.timings[timing].node];
  }

  void GatherValues(uint32_t metric) {
    for (const format::MetricValueRecord& value : thread_.metric_values) {
      if (value.metric == metric)
        pools_[NodeOfTiming(value.timing)].value += static_cast<double>(value.value);
    }
    for (const format::MetricVarianceRecord& record : thread_.metric_variances) {
      if (record.metric == metric) pools_[NodeOfTiming(record.timing)].variance += record.variance;
    }
  }

  void GatherHits(const format::MetricSamplingRecord& sampling) {
    counts_time_ = sampling.source == format::MetricSource::kCpuTime;
    Hits of_thread;
    for (const format::SampleRecord& sample : thread_.samples) {
      if (sample.samples == 0 || sample.cpu_ns == 0) continue;
      const auto ns = static_cast<double>(sample.cpu_ns);
      const Hits hits{ns, ns * ns / static_cast<double>(sample.samples)};
      pools_[NodeOfTiming(sample.timing)].by_time[tree_.node_of_record[sample.node]] += hits;
      of_thread += hits;
    }
    for (const format::MetricSampleRecord& sample : thread_.metric_samples) {
      if (sample.metric != sampling.metric) continue;
      pools_[NodeOfTiming(sample.timing)].by_events[tree_.node_of_record[sample.node]] +=
          {sample.weight, sample.squares};
    }
    for (auto& [node, pool] : pools_) {
      std::erase_if(pool.by_events, [](const auto& hits) { return hits.second.weight <= 0; });
      if (counts_time_) pool.by_events = pool.by_time;
      if (counts_time_ && of_thread.weight == 0) shares_.unplaced += std::max(pool.value, 0.0);
    }
    shares_.period = counts_time_ ? of_thread.squares / std::max(of_thread.weight, 1.0) : sampling.period;
  }

  // Its samples were lost or impossible, so it is shared out by time.
  [[nodiscard]] bool IsGuess(const MetricPool& pool) const {
    return pool.by_events.empty() && pool.value > kSurelySampled * shares_.period;
  }

  void Spread(NodeIndex own, const MetricPool& pool) {
    const bool is_guess = IsGuess(pool);
    const HitsByNode& hits = is_guess ? pool.by_time : pool.by_events;
    if (hits.empty() || pool.value <= 0) {
      shares_.nodes[own].self += {pool.value, pool.variance};
      return;
    }
    const double weight = SumOfHits(hits).weight;
    for (const auto& [node, at_node] : hits) {
      const double share = at_node.weight / weight;
      shares_.nodes[node].self += {share * pool.value, share * pool.variance};
      if (node != own) NoteSharing(own, node);
    }
    if (counts_time_ || !(HasHitsElsewhere(hits, own) || HasHitsElsewhere(pool.by_time, own))) return;
    const double by_chance = 2 * std::sqrt(pool.value * shares_.period);
    shares_.unplaced += is_guess ? pool.value : std::max(pool.value - weight - by_chance, 0.0);
  }

  void NoteSharing(NodeIndex from, NodeIndex to) {
    shares_.nodes[from].self_is_shared = shares_.nodes[to].self_is_shared = true;
    if (tree_.nodes[from].function == tree_.nodes[to].function) return;
    for (const NodeIndex node : {from, to})
      shares_.functions[tree_.nodes[node].function].self_is_shared = true;
  }

  void AddErrors(NodeIndex own, const MetricPool& pool) {
    const bool is_guess = IsGuess(pool);
    const HitsByNode& found = is_guess ? pool.by_time : pool.by_events;
    if (pool.value <= 0 || (is_guess && found.empty())) return;
    if (found.empty()) {
      shares_.nodes[own].self.drift -= pool.value;
      shares_.functions[tree_.nodes[own].function].self.drift -= pool.value;
      return;
    }
    for (NodeIndex node = own; above_pool_[node] != own; node = tree_.nodes[node].parent)
      above_pool_[node] = own;

    // The totals from the pool's node up keep all of it, unless a sample lies elsewhere, as a worker's does.
    absl::flat_hash_map<NodeIndex, Hits> across_node;
    absl::flat_hash_map<FunctionId, Hits> across_function;
    absl::flat_hash_map<FunctionId, Hits> in_function;
    for (const auto& [leaf, hits] : found) {
      in_function[tree_.nodes[leaf].function] += hits;
      const auto cross = [&, hits = hits](NodeIndex node) {
        across_node[node] += hits;
        if (outermost_[node]) across_function[tree_.nodes[node].function] += hits;
      };
      NodeIndex common = leaf;
      for (; above_pool_[common] != own; common = tree_.nodes[common].parent) cross(common);
      for (NodeIndex node = own; node != common; node = tree_.nodes[node].parent) cross(node);
    }
    const Hits all = SumOfHits(found);
    const auto error_of = [&](const Hits& part) {
      if (is_guess) return MetricEstimate{};  // All of it counts as unplaced.
      const double share = part.weight / all.weight;
      const double spread = (1 - share) * (1 - share) * part.squares +
                            share * share * std::max(all.squares - part.squares, 0.0);
      return MetricEstimate{.variance = std::pow(pool.value / all.weight, 2) * spread,
                            .drift = part.weight - share * pool.value};
    };
    const auto in_total = [&](const Hits& part) {
      return MetricPortion{.self = {}, .total = error_of(part), .total_is_shared = true};
    };
    for (const auto& [node, hits] : found) shares_.nodes[node].self += error_of(hits);
    for (const auto& [node, hits] : across_node) shares_.nodes[node] += in_total(hits);
    for (const auto& [function, hits] : in_function) shares_.functions[function].self += error_of(hits);
    for (const auto& [function, hits] : across_function) shares_.functions[function] += in_total(hits);
  }

  const format::Thread& thread_;
  const ThreadTree& tree_;
  const std::vector<bool>& outermost_;
  std::vector<NodeIndex> above_pool_;  // By node: the latest pool that lies at or below it.
  std::map<NodeIndex, MetricPool> pools_;
  bool counts_time_ = false;
  MetricShares shares_;
};

}  // namespace

MetricShares ShareOutMetric(const format::Thread& thread, const ThreadTree& tree,
                            const std::vector<bool>& outermost, uint32_t metric) {
  return MetricSharer(thread, tree, outermost).Share(metric);
}

MetricShares SumUpTree(const ThreadTree& tree, const std::vector<bool>& outermost,
                       const std::vector<double>& by_node) {
  MetricShares shares;
  shares.nodes.reserve(by_node.size());
  for (const double value : by_node) shares.nodes.emplace_back().self.value = value;
  AddUpTotals(tree, outermost, shares);
  return shares;
}

}  // namespace flip::analysis
