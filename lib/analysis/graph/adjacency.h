// Directed graphs over numbered vertices, packed for walking. Nothing here recurses, so a path may be of any
// length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace flip::analysis {

using Arc = std::pair<uint32_t, uint32_t>;  // From, to.
using VertexSet = std::vector<bool>;

class Adjacency {
 public:
  Adjacency() = default;
  Adjacency(size_t vertices, std::span<const Arc> arcs);  // Drops repeated arcs.

  [[nodiscard]] size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] size_t arcs() const { return targets_.size(); }
  std::span<const uint32_t> operator[](size_t vertex) const {
    return {targets_.data() + starts_[vertex], targets_.data() + starts_[vertex + 1]};
  }

 private:
  std::vector<size_t> starts_{0};
  std::vector<uint32_t> targets_;
};

// The vertices that each one leads to come in rising order.
Adjacency Reversed(const Adjacency& graph);

VertexSet Only(uint32_t vertex, size_t vertices);

inline constexpr uint32_t kUnreached = std::numeric_limits<uint32_t>::max();

// The fewest steps from any of `starts`, over vertices of `within` only.
std::vector<uint32_t> Distances(const Adjacency& graph, const VertexSet& starts, const VertexSet& within);

// `starts`, and all that they lead to.
VertexSet Reach(const Adjacency& graph, const VertexSet& starts, const VertexSet& within);
VertexSet Reach(const Adjacency& graph, const VertexSet& starts);

// A graph with each cycle drawn together into one vertex.
struct Condensation {
  std::vector<uint32_t> component_of;
  Adjacency arcs;  // Each leads to a lower number.
};

Condensation Condense(const Adjacency& graph);

}  // namespace flip::analysis
