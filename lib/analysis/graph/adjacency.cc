#include "analysis/graph/adjacency.h"

#include <algorithm>
#include <numeric>

#include "base/lists.h"

namespace flip::analysis {
namespace {

// Tarjan's algorithm. Returns how many there are.
uint32_t NumberComponents(const Adjacency& graph, std::vector<uint32_t>& component_of) {
  struct Frame {
    uint32_t vertex;
    uint32_t next_arc;
  };
  std::vector<uint32_t> arrival(graph.size(), kUnreached);
  std::vector<uint32_t> lowest(graph.size());
  std::vector<uint32_t> unassigned;
  std::vector<Frame> path;
  uint32_t arrivals = 0;
  uint32_t components = 0;
  const auto enter = [&](uint32_t vertex) {
    arrival[vertex] = lowest[vertex] = arrivals++;
    unassigned.push_back(vertex);
    path.push_back({vertex, 0});
  };
  for (uint32_t root = 0; root < graph.size(); ++root) {
    if (arrival[root] == kUnreached) enter(root);
    while (!path.empty()) {
      const uint32_t vertex = path.back().vertex;
      if (path.back().next_arc < graph[vertex].size()) {
        const uint32_t target = graph[vertex][path.back().next_arc++];
        if (arrival[target] == kUnreached) {
          enter(target);
        } else if (component_of[target] == kUnreached) {
          lowest[vertex] = std::min(lowest[vertex], arrival[target]);
        }
        continue;
      }
      path.pop_back();
      if (!path.empty()) lowest[path.back().vertex] = std::min(lowest[path.back().vertex], lowest[vertex]);
      if (lowest[vertex] != arrival[vertex]) continue;
      for (; component_of[vertex] == kUnreached; unassigned.pop_back())
        component_of[unassigned.back()] = components;
      ++components;
    }
  }
  return components;
}

}  // namespace

Adjacency::Adjacency(size_t vertices, std::span<const Arc> arcs)
    : starts_(vertices + 1), targets_(arcs.size()) {
  for (const auto& [from, to] : arcs) ++starts_[from + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<size_t> ends(starts_);
  for (const auto& [from, to] : arcs) targets_[ends[from]++] = to;

  std::vector<uint32_t> last_source(vertices, kUnreached);
  size_t kept = 0;
  for (uint32_t vertex = 0; vertex < vertices; ++vertex) {
    for (size_t at = std::exchange(starts_[vertex], kept); at < ends[vertex]; ++at) {
      if (std::exchange(last_source[targets_[at]], vertex) != vertex) targets_[kept++] = targets_[at];
    }
  }
  starts_[vertices] = kept;
  targets_.resize(kept);
}

Adjacency Reversed(const Adjacency& graph) {
  std::vector<Arc> arcs;
  arcs.reserve(graph.arcs());
  for (uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    for (const uint32_t target : graph[vertex]) arcs.emplace_back(target, vertex);
  }
  return {graph.size(), arcs};
}

VertexSet Only(uint32_t vertex, size_t vertices) {
  VertexSet set(vertices);
  set[vertex] = true;
  return set;
}

std::vector<uint32_t> Distances(const Adjacency& graph, const VertexSet& starts, const VertexSet& within) {
  std::vector<uint32_t> distances(graph.size(), kUnreached);
  std::vector<uint32_t> queue;
  for (uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    if (!starts[vertex]) continue;
    distances[vertex] = 0;
    queue.push_back(vertex);
  }
  for (size_t done = 0; done < queue.size(); ++done) {
    const uint32_t vertex = queue[done];
    for (const uint32_t next : graph[vertex]) {
      if (distances[next] != kUnreached || !within[next]) continue;
      distances[next] = distances[vertex] + 1;
      queue.push_back(next);
    }
  }
  return distances;
}

VertexSet Reach(const Adjacency& graph, const VertexSet& starts, const VertexSet& within) {
  return Transformed(Distances(graph, starts, within), [](uint32_t steps) { return steps != kUnreached; });
}

VertexSet Reach(const Adjacency& graph, const VertexSet& starts) {
  return Reach(graph, starts, VertexSet(graph.size(), true));
}

Condensation Condense(const Adjacency& graph) {
  std::vector<uint32_t> component_of(graph.size(), kUnreached);
  const uint32_t components = NumberComponents(graph, component_of);
  std::vector<Arc> arcs;
  arcs.reserve(graph.arcs());
  for (uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    for (const uint32_t target : graph[vertex]) {
      if (component_of[vertex] != component_of[target])
        arcs.emplace_back(component_of[vertex], component_of[target]);
    }
  }
  return {std::move(component_of), Adjacency(components, arcs)};
}

}  // namespace flip::analysis
