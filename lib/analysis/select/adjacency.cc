#include "analysis/select/adjacency.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace flip::analysis::selection {
namespace {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// Tarjan's algorithm, with a stack of its own since call chains can be deep. Returns how many there are.
uint32_t NumberComponents(const Adjacency& graph, std::vector<uint32_t>& component_of) {
  struct Frame {
    uint32_t node;
    uint32_t next_arc;
  };
  std::vector<uint32_t> arrival(graph.size(), kNone);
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
    if (arrival[root] == kNone) enter(root);
    while (!path.empty()) {
      const uint32_t node = path.back().node;
      if (path.back().next_arc < graph[node].size()) {
        const uint32_t target = graph[node][path.back().next_arc++];
        if (arrival[target] == kNone) {
          enter(target);
        } else if (component_of[target] == kNone) {
          lowest[node] = std::min(lowest[node], arrival[target]);
        }
        continue;
      }
      path.pop_back();
      if (!path.empty()) lowest[path.back().node] = std::min(lowest[path.back().node], lowest[node]);
      if (lowest[node] != arrival[node]) continue;
      for (; component_of[node] == kNone; unassigned.pop_back()) component_of[unassigned.back()] = components;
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

  std::vector<uint32_t> last_source(nodes, kNone);
  size_t kept = 0;
  for (uint32_t node = 0; node < nodes; ++node) {
    last_source[node] = node;
    for (size_t at = std::exchange(starts_[node], kept); at < ends[node]; ++at) {
      if (std::exchange(last_source[targets_[at]], node) != node) targets_[kept++] = targets_[at];
    }
  }
  starts_[nodes] = kept;
  targets_.resize(kept);
}

std::vector<uint32_t> Reach(const Adjacency& graph, std::span<const uint32_t> starts) {
  std::vector<uint32_t> reached;
  std::vector<bool> is_reached(graph.size());
  const auto add = [&](std::span<const uint32_t> nodes) {
    for (const uint32_t node : nodes) {
      if (!is_reached[node]) reached.push_back(node);
      is_reached[node] = true;
    }
  };
  add(starts);
  for (size_t at = 0; at < reached.size();) add(graph[reached[at++]]);
  return reached;
}

Condensation Condense(const Adjacency& graph) {
  std::vector<uint32_t> component_of(graph.size(), kNone);
  const uint32_t components = NumberComponents(graph, component_of);
  std::vector<Arc> arcs;
  arcs.reserve(graph.arcs());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const uint32_t target : graph[node]) arcs.emplace_back(component_of[node], component_of[target]);
  }
  return {std::move(component_of), Adjacency(components, arcs)};
}

}  // namespace flip::analysis::selection
