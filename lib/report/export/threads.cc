#include "report/export/threads.h"

#include <algorithm>
#include <iterator>

#include "analysis/run/load.h"
#include "analysis/run/merge/metric_shares.h"
#include "analysis/run/merge/thread_tree.h"
#include "report/export/exported_metrics.h"

namespace flip::report {
namespace {

using analysis::AddSaturating;
using analysis::kRootNode;
using analysis::NodeIndex;

// Its work follows the size of each thread, and not that of the whole tree.
class CostSums {
 public:
  explicit CostSums(const CallTree& tree) : tree_(tree), slots_(tree.nodes().size()) {}

  NodeCost& operator[](NodeIndex node) {
    for (NodeIndex above = node; slots_[above] == 0; above = tree_[above].parent) {
      costs_.emplace_back().node = above;
      slots_[above] = costs_.size();
    }
    return costs_[slots_[node] - 1];
  }

  std::vector<NodeCost> Take() {
    (*this)[kRootNode];
    std::ranges::sort(costs_, {}, &NodeCost::node);
    for (size_t i = 0; i < costs_.size(); ++i) slots_[costs_[i].node] = i + 1;
    for (size_t i = costs_.size(); i-- > 0;) {
      NodeCost& cost = costs_[i];
      AddSaturating(cost.total_ns, cost.self_ns);
      if (cost.node != kRootNode) AddSaturating((*this)[tree_[cost.node].parent].total_ns, cost.total_ns);
      slots_[cost.node] = 0;
    }
    return std::exchange(costs_, {});
  }

 private:
  const CallTree& tree_;
  std::vector<uint32_t> slots_;  // By node: one more than its index in costs_, or 0.
  std::vector<NodeCost> costs_;
};

// A run that goes on may have new paths by now. They count as their callers.
std::vector<NodeIndex> MapNodes(const analysis::ThreadTree& own, const CallTree& tree) {
  std::vector<NodeIndex> nodes(own.nodes.size());
  for (size_t i = 1; i < nodes.size(); ++i) {
    const NodeIndex parent = nodes[own.nodes[i].parent];
    nodes[i] = tree.Child(parent, own.nodes[i].function).value_or(parent);
  }
  return nodes;
}

void AddCalls(const format::Thread& thread, const analysis::ThreadTree& own,
              const std::vector<NodeIndex>& nodes, analysis::LocalFunctions& functions, const CallTree& tree,
              CostSums& sums) {
  absl::flat_hash_map<analysis::FunctionId, uint64_t> untimed;
  for (const format::CountRecord& count : thread.counts) {
    AddSaturating(untimed[functions[count.function].id], count.calls);
  }
  for (size_t i = 1; i < nodes.size(); ++i) {
    const analysis::ThreadNode& node = own.nodes[i];
    if (tree[nodes[i]].function != node.function) continue;
    AddSaturating(sums[nodes[i]].calls, node.timed_calls);
    uint64_t& rest = untimed[node.function];
    rest -= std::min(rest, node.timed_calls);
  }
  for (const auto& [function, calls] : untimed) {
    const std::optional<NodeIndex> node = tree.NodeOfUntimedCalls(function);
    if (node && calls > 0) AddSaturating(sums[*node].calls, calls);
  }
}

std::vector<MetricCosts> MetricsOf(const format::ProcessFile& file, const format::Thread& thread,
                                   const analysis::ThreadTree& own, const std::vector<NodeIndex>& nodes) {
  std::vector<MetricCosts> metrics;
  const std::vector<bool> outermost = file.metrics.empty() ? std::vector<bool>() : own.Outermost();
  for (uint32_t index = 0; index < file.metrics.size(); ++index) {
    const format::Metric& metric = file.metrics[index];
    if (metric.record.whole_socket != 0 || metric.record.state == format::MetricState::kUnavailable) continue;
    MetricCosts& costs = metrics.emplace_back();
    costs.name = metric.name;
    const analysis::MetricShares shares = ShareOutMetric(thread, own, outermost, index);
    RunningRounding round;
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (const uint64_t value = round(shares.nodes[node].self.value))
        costs.values.emplace_back(nodes[node], value);
    }
  }
  return metrics;
}

}  // namespace

void ForEachThread(const ExportedRun& run, const std::function<void(ThreadCosts&&)>& visit) {
  const analysis::Job& job = run.profile.job;
  CostSums sums(run.tree);
  uint64_t next_process =
      job.ranks.empty() ? 0 : std::max<uint64_t>(job.size, job.ranks.back().number + 1ULL);
  std::optional<uint32_t> last_rank;
  uint32_t next_thread = 0;
  analysis::ForEachProcess(run.path, run.profile, [&](const analysis::MappedProcess& mapped) {
    const format::ProcessFile& file = mapped.file;
    const std::optional<uint32_t> rank = mapped.rank;
    const analysis::ThreadRoles roles(file);
    const uint64_t process = rank ? *rank : next_process++;
    if (!rank || rank != last_rank) next_thread = run.profile.scope.thread.value_or(0);
    last_rank = rank;
    std::vector<MetricCosts> metrics;
    const auto add = [&](const format::Thread& thread) {
      const analysis::ThreadTree own = mapped.TreeOf(thread);
      const std::vector<NodeIndex> nodes = MapNodes(own, run.tree);
      AddCalls(thread, own, nodes, mapped.functions, run.tree, sums);
      for (const analysis::Share& share : own.shares) sums[nodes[share.to]].Add(share.amounts);
      std::ranges::move(MetricsOf(file, thread, own, nodes), std::back_inserter(metrics));
    };
    std::vector<uint32_t> locations;
    for (uint32_t i = 0; i < file.threads.size(); ++i) {
      if (i > 0 && analysis::IsIdleHelper(file, file.threads[i])) {
        add(file.threads[i]);
      } else {
        locations.push_back(i);
      }
    }
    for (const uint32_t i : locations) {
      add(file.threads[i]);
      visit({.process = process,
             .thread = next_thread++,
             .name = roles.Of(file.threads[i]).Name(run.profile.scope.thread.value_or(i)),
             .is_rank = rank.has_value(),
             .host = file.host,
             .pid = file.record.pid,
             .costs = sums.Take(),
             .metrics = std::exchange(metrics, {})});
    }
  });
}

}  // namespace flip::report
