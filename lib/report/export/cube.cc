// CUBE4, as Score-P writes it: a tar file with a matrix of call paths by threads for each metric.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "base/text.h"
#include "report/export/archive.h"
#include "report/export/cube_anchor.h"
#include "report/export/exported_metrics.h"
#include "report/export/exports.h"
#include "report/export/threads.h"

namespace flip::report {
namespace {

using analysis::kRootNode;
using analysis::NodeIndex;

// The bits of a count, or of a double.
using Value = uint64_t;
using Row = std::vector<Value>;  // By thread.
using FillRow = std::function<void(NodeIndex, Row&)>;

template <typename Number>
std::string_view BytesOf(std::span<const Number> numbers) {
  return AsText(std::as_bytes(numbers));
}

template <typename Number>
void Append(std::string& bytes, Number number) {
  bytes += BytesOf<Number>({&number, 1});
}

// The rows of an exclusive metric come in preorder. For an inclusive one, all children of a node come before
// any of theirs.
void ListBelow(const NodeChildren& children, NodeIndex node, bool inclusive, std::vector<NodeIndex>& order) {
  if (inclusive) order.insert(order.end(), children[node].begin(), children[node].end());
  for (const NodeIndex child : children[node]) {
    if (!inclusive) order.push_back(child);
    ListBelow(children, child, inclusive, order);
  }
}

class CubeWriter {
 public:
  CubeWriter(const ExportedRun& run, std::ostream& out)
      : run_(run),
        tar_(Archive::Kind::kTar, out),
        children_(run.tree.nodes().size()),
        cells_(children_.size()) {
    for (NodeIndex i = 1; i < children_.size(); ++i) children_[run.tree[i].parent].push_back(i);
    ForEachThread(run, [&](ThreadCosts&& thread) { threads_.push_back(std::move(thread)); });
    PutThreadsInOrder();
    for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
      for (const NodeCost& cost : threads_[thread].costs) cells_[cost.node].emplace_back(thread, &cost);
    }
  }

  void Write() && {
    AddCosts(
        {"visits", "Visits",
         "Calls. Those that were counted but not timed lie below (unknown callers), unless their function "
         "has only one call path. 0 is no count where inexact_visits is 1."},
        [](const NodeCost& cost) { return cost.calls; });
    AddCosts(
        {"time", "Time", "Wall time: measured for timed calls, and sampled for the others.", true},
        [](const NodeCost& cost) { return std::bit_cast<Value>(static_cast<double>(cost.total_ns) / 1e9); });
    // Without it scorep-score would leave out the time of every path without visits.
    AddCosts({"hits", "Hits", "Samples."}, [](const NodeCost& cost) { return cost.samples; });
    AddCosts({"inexact_visits", "Inexact visits",
              "1 where the visits of a call path are unknown, or only a bound."},
             [&](const NodeCost& cost) -> Value {
               const CallTree::Node& node = run_.tree[cost.node];
               return node.function > analysis::kUnknownCallers &&
                      node.figures.calls.kind != analysis::Calls::Kind::kExact;
             });
    AddMetrics();
    const std::string anchor = CubeAnchor(run_, metrics_, children_, threads_);
    tar_.BeginMember("anchor.xml", anchor.size());
    tar_.Write(anchor);
    tar_.Finish();
  }

 private:
  // Hosts come in the order of their lowest ranks.
  void PutThreadsInOrder() {
    std::map<std::string, uint64_t> lowest;
    for (const ThreadCosts& thread : threads_) {
      uint64_t& process = lowest.try_emplace(thread.host, thread.process).first->second;
      process = std::min(process, thread.process);
    }
    std::ranges::sort(threads_, {}, [&](const ThreadCosts& thread) {
      return std::tie(lowest[thread.host], thread.host, thread.process, thread.thread);
    });
  }

  void AddMetric(const CubeMetric& metric, const FillRow& fill) {
    std::vector<NodeIndex> order = {kRootNode};
    ListBelow(children_, kRootNode, metric.is_time, order);
    // Not every reader knows the dense kind of index, so this sparse one lists all rows.
    std::string index = "CUBEX.INDEX";
    Append<uint32_t>(index, 1);  // Shows the byte order.
    Append<uint16_t>(index, 0);  // The version.
    Append<uint8_t>(index, 1);   // Sparse.
    Append<uint32_t>(index, order.size());
    for (uint32_t position = 0; position < order.size(); ++position) Append(index, position);
    tar_.BeginMember(absl::StrCat(metrics_.size(), ".index"), index.size());
    tar_.Write(index);

    constexpr std::string_view kMagic = "CUBEX.DATA";
    tar_.BeginMember(absl::StrCat(metrics_.size(), ".data"),
                     kMagic.size() + order.size() * threads_.size() * sizeof(Value));
    tar_.Write(kMagic);
    Row row;
    for (const NodeIndex node : order) {
      row.assign(threads_.size(), 0);
      fill(node, row);
      tar_.Write(BytesOf<Value>(row));
    }
    metrics_.push_back(metric);
  }

  void AddCosts(const CubeMetric& metric, const std::function<Value(const NodeCost&)>& value) {
    AddMetric(metric, [&](NodeIndex node, Row& row) {
      for (const auto& [thread, cost] : cells_[node]) row[thread] = value(*cost);
    });
  }

  void AddMetrics() {
    if (std::ranges::all_of(threads_, [](const ThreadCosts& thread) { return thread.metrics.empty(); }))
      return;
    for (const analysis::Metric& metric : run_.profile.metrics.metrics) {
      if (metric.whole_socket || metric.basis == analysis::MetricBasis::kUnavailable) continue;
      std::vector<std::vector<std::pair<uint32_t, Value>>> cells(children_.size());
      for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
        for (const MetricCosts& costs : threads_[thread].metrics) {
          if (costs.name != metric.name) continue;
          for (const auto& [node, value] : costs.values) cells[node].emplace_back(thread, value);
        }
      }
      AddMetric({metric.name, metric.name, DescribeMetric(run_.profile, metric)},
                [&](NodeIndex node, Row& row) {
                  for (const auto& [thread, value] : cells[node]) analysis::AddSaturating(row[thread], value);
                });
    }
  }

  const ExportedRun& run_;
  Archive tar_;
  NodeChildren children_;
  std::vector<ThreadCosts> threads_;
  std::vector<std::vector<std::pair<uint32_t, const NodeCost*>>>
      cells_;  // By node: the threads that were there.
  std::vector<CubeMetric> metrics_;
};

}  // namespace

void WriteCube(const ExportedRun& run, std::ostream& out) { CubeWriter(run, out).Write(); }

}  // namespace flip::report
