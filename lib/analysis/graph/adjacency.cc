#include "analysis/graph/adjacency.h"

#include <algorithm>
#include <numeric>

namespace flip::analysis {
namespace {

// Tarjan's algorithm. Returns how many there are.
uint32_t NumberComponents(const Adjacency& graph, std::vector<uint32_t>& component_of) {
  struct Frame {
    uint32_t node;
    uint32_t next_arc;
  };
  std::vector<uint32_t> arrival(graph.size(), kUnreached);
  std::vector<uint32_t> lowest(graph.size());
  std::vector<uint32_t> unassigned;
  std::vector<Frame> path;
  uint32_t arrivals = 0;
  uint32_t components = 0;
  const auto enter = [&](uint32_t node) {
    arrival[node] = lowest[node] = arrivals++;
    unassigned.push_back(node);
    path.push_back({node, 0});
  };
  for (uint32_t root = 0; root < graph.size(); ++root) {
    if (arrival[root] == kUnreached) enter(root);
    while (!path.empty()) {
      const uint32_t node = path.back().node;
      if (path.back().next_arc < graph[node].size()) {
        const uint32_t target = graph[node][path.back().next_arc++];
        if (arrival[target] == kUnreached) {
          enter(target);
        } else if (component_of[target] == kUnreached) {
          lowest[node] = std::min(lowest[node], arrival[target]);
        }
        continue;
      }
      path.pop_back();
      if (!path.empty()) lowest[path.back().node] = std::min(lowest[path.back().node], lowest[node]);
      if (lowest[node] != arrival[node]) continue;
      for (; component_of[node] == kUnreached; unassigned.pop_back())
        component_of[unassigned.back()] = components;
      ++components;
    }
  }
  return components;
}

}  // namespace

Adjacency::Adjacency(size_t nodes, std::span<const Arc> arcs) : starts_(nodes + 1), targets_(arcs.size()) {
  for (const auto& [from, to] : arcs) ++starts_[from + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<size_t> ends(starts_);
  for (const auto& [from, to] : arcs) targets_[ends[from]++] = to;

  std::vector<uint32_t> last_source(nodes, kUnreached);
  size_t kept = 0;
  for (uint32_t node = 0; node < nodes; ++node) {
    for (size_t at = std::exchange(starts_[node], kept); at < ends[node]; ++at) {
      if (std::exchange(last_source[targets_[at]], node) != node) targets_[kept++] = targets_[at];
    }
  }
  starts_[nodes] = kept;
  targets_.resize(kept);
}

Adjacency Reversed(const Adjacency& graph) {
  std::vector<Arc> arcs;
  arcs.reserve(graph.arcs());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const uint32_t target : graph[node]) arcs.emplace_back(target, node);
  }
  return {graph.size(), arcs};
}

NodeSet Only(uint32_t node, size_t nodes) {
  NodeSet set(nodes);
  set[node] = true;
  return set;
}

std::vector<uint32_t> Distances(const Adjacency& graph, const NodeSet& starts, const NodeSet& within) {
  std::vector<uint32_t> distances(graph.size(), kUnreached);
  std::vector<uint32_t> queue;
  for (uint32_t node = 0; node < graph.size(); ++node) {
    if (!starts[node]) continue;
    distances[node] = 0;
    queue.push_back(node);
  }
  for (size_t done = 0; done < queue.size(); ++done) {
    const uint32_t node = queue[done];
    for (const uint32_t next : graph[node]) {
      if (distances[next] != kUnreached || !within[next]) continue;
      distances[next] = distances[node] + 1;
      queue.push_back(next);
    }
  }
  return distances;
}

NodeSet Reach(const Adjacency& graph, const NodeSet& starts, const NodeSet& within) {
  NodeSet reached;
  reached.reserve(graph.size());
  for (const uint32_t distance : Distances(graph, starts, within)) reached.push_back(distance != kUnreached);
  return reached;
}

NodeSet Reach(const Adjacency& graph, const NodeSet& starts) {
  return Reach(graph, starts, NodeSet(graph.size(), true));
}

Condensation Condense(const Adjacency& graph) {
  std::vector<uint32_t> component_of(graph.size(), kUnreached);
  const uint32_t components = NumberComponents(graph, component_of);
  std::vector<Arc> arcs;
  arcs.reserve(graph.arcs());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const uint32_t target : graph[node]) {
      if (component_of[node] != component_of[target])
        arcs.emplace_back(component_of[node], component_of[target]);
    }
  }
  return {std::move(component_of), Adjacency(components, arcs)};
}

}  // namespace flip::analysis
