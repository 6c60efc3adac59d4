#include "report/view.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "analysis/ranks/balance.h"
#include "analysis/run/names/lookup.h"

namespace flip::report {
namespace {

using analysis::Edge;
using analysis::Figures;
using analysis::FunctionId;
using analysis::NodeIndex;
using analysis::Profile;

// The time by which the slowest rank lies above the mean.
uint64_t Excess(const analysis::Spread& spread, const analysis::Job& job) {
  return job.ranks.empty() ? 0 : spread.max - analysis::Mean(spread, job);
}

// Rows go by rising key. Names are ranked once, so that no comparison of rows touches a string.
class Order {
 public:
  Order(const Profile& profile, Sort sort)
      : job_(profile.job), sort_(sort), name_ranks_(profile.functions.size()) {
    std::vector<FunctionId> ids(profile.functions.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::stable_sort(ids, {},
                             [&](FunctionId id) -> const std::string& { return profile.functions[id].name; });
    for (uint32_t rank = 0; rank < ids.size(); ++rank) name_ranks_[ids[rank]] = rank;
  }

  [[nodiscard]] std::tuple<uint64_t, uint64_t, uint32_t> Key(FunctionId function,
                                                             const Figures& figures) const {
    const uint32_t name = name_ranks_[function];
    switch (sort_) {
      case Sort::kSelf:
        return {~figures.self_ns, ~figures.total_ns, name};
      case Sort::kTotal:
        return {~figures.total_ns, ~figures.self_ns, name};
      case Sort::kCalls:
        return {~figures.calls.count, ~figures.total_ns, name};
      case Sort::kImbalance:
        return {~(job_.spreads.empty() ? 0 : Excess(job_.spreads[function].self_ns, job_)), ~figures.self_ns,
                name};
      case Sort::kName:
        break;
    }
    return {0, 0, name};
  }

 private:
  const analysis::Job& job_;
  Sort sort_;
  std::vector<uint32_t> name_ranks_;
};

bool Shows(const Profile& profile, const View& view, FunctionId id) {
  return view.match.empty() || analysis::Matches(profile.functions[id], view.match);
}

std::vector<bool> NodesOnMatchingPaths(const Profile& profile, const View& view) {
  std::vector<bool> matching(profile.functions.size());
  for (FunctionId id = 0; id < matching.size(); ++id) matching[id] = Shows(profile, view, id);
  std::vector<bool> shown(profile.nodes.size());
  for (NodeIndex i = profile.nodes.size() - 1; i > 0; --i) {
    if (shown[i] || matching[profile.nodes[i].function]) shown[i] = shown[profile.nodes[i].parent] = true;
  }
  return shown;
}

std::vector<Edge> EdgeRows(const Profile& profile, const View& view, std::vector<Edge> edges) {
  std::erase_if(edges, [&](const Edge& edge) { return !Shows(profile, view, edge.neighbour); });
  const Order order(profile, view.sort.value_or(Sort::kTotal));
  std::ranges::sort(edges, {}, [&](const Edge& edge) { return order.Key(edge.neighbour, edge.figures); });
  return edges;
}

}  // namespace

std::vector<FunctionId> FlatRows(const Profile& profile, const View& view) {
  std::vector<FunctionId> rows;
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    if (profile.functions[id].ran && Shows(profile, view, id)) rows.push_back(id);
  }
  const Order order(profile, view.sort.value_or(Sort::kSelf));
  std::ranges::sort(rows, {}, [&](FunctionId id) { return order.Key(id, profile.functions[id].figures); });
  return rows;
}

std::vector<FunctionId> PhaseRows(const Profile& profile, const View& view) {
  std::vector<FunctionId> rows;
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    if (profile.functions[id].iterations && Shows(profile, view, id)) rows.push_back(id);
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [&](FunctionId id) { return profile.functions[id].iterations->total_ns; });
  return rows;
}

std::vector<analysis::MpiCall> MpiRows(const Profile& profile, const View& view) {
  std::vector<analysis::MpiCall> rows = profile.job.mpi_calls;
  std::erase_if(rows, [&](const analysis::MpiCall& call) {
    analysis::Function function;
    function.name = call.name;
    return !view.match.empty() && !analysis::Matches(function, view.match);
  });
  if (view.sort == Sort::kName) return rows;
  std::ranges::stable_sort(rows, std::greater(), [&](const analysis::MpiCall& call) {
    if (view.sort == Sort::kCalls) return call.calls.count;
    return view.sort == Sort::kImbalance ? Excess(call.ns_by_rank, profile.job) : call.ns;
  });
  return rows;
}

std::vector<const analysis::Table::Row*> TableRows(const Profile& profile, const View& view,
                                                   const analysis::Table& table) {
  const auto shows = [&](FunctionId id) { return Shows(profile, view, id); };
  std::vector<const analysis::Table::Row*> rows;
  for (const analysis::Table::Row& row : table.rows) {
    if (shows(row.key.function) || std::ranges::any_of(row.key.path, shows)) rows.push_back(&row);
  }
  return rows;
}

std::vector<NodeIndex> TreeRows(const Profile& profile, const View& view) {
  const std::vector<bool> shown = NodesOnMatchingPaths(profile, view);
  const Order order(profile, view.sort.value_or(Sort::kTotal));
  const auto key = [&](NodeIndex i) {
    return order.Key(profile.nodes[i].function, profile.nodes[i].figures);
  };
  std::vector<NodeIndex> rows;
  std::vector<NodeIndex> pending = {analysis::kRootNode};
  while (!pending.empty()) {
    const NodeIndex node = pending.back();
    pending.pop_back();
    if (node != analysis::kRootNode) rows.push_back(node);
    const auto older = std::ssize(pending);
    for (NodeIndex child = node + 1; child < profile.nodes[node].end; child = profile.nodes[child].end) {
      if (shown[child]) pending.push_back(child);
    }
    std::ranges::sort(pending.begin() + older, pending.end(), std::greater(), key);
  }
  return rows;
}

std::vector<Edge> CallerRows(const Profile& profile, const View& view) {
  if (!view.callers_of) return {};
  return EdgeRows(profile, view, analysis::CallersOf(profile, *view.callers_of));
}

std::vector<Edge> CalleeRows(const Profile& profile, const View& view) {
  if (!view.callees_of) return {};
  return EdgeRows(profile, view, analysis::CalleesOf(profile, *view.callees_of));
}

}  // namespace flip::report
