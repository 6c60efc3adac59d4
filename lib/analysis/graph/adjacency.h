// Directed graphs over numbered nodes, packed for walking. Nothing here recurses, so a path may be of any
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
using NodeSet = std::vector<bool>;

class Adjacency {
 public:
  Adjacency() = default;
  Adjacency(size_t nodes, std::span<const Arc> arcs);  // Drops repeated arcs.

  [[nodiscard]] size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] size_t arcs() const { return targets_.size(); }
  std::span<const uint32_t> operator[](size_t node) const {
    return {targets_.data() + starts_[node], targets_.data() + starts_[node + 1]};
  }

 private:
  std::vector<size_t> starts_{0};
  std::vector<uint32_t> targets_;
};

// The nodes that each one leads to come in rising order.
Adjacency Reversed(const Adjacency& graph);

NodeSet Only(uint32_t node, size_t nodes);

inline constexpr uint32_t kUnreached = std::numeric_limits<uint32_t>::max();

// The fewest steps from any of `starts`, over nodes of `within` only.
std::vector<uint32_t> Distances(const Adjacency& graph, const NodeSet& starts, const NodeSet& within);

// `starts`, and all that they lead to.
NodeSet Reach(const Adjacency& graph, const NodeSet& starts, const NodeSet& within);
NodeSet Reach(const Adjacency& graph, const NodeSet& starts);

// A graph with each cycle drawn together into one node.
struct Condensation {
  std::vector<uint32_t> component_of;
  Adjacency arcs;  // Each leads to a lower number.
};

Condensation Condense(const Adjacency& graph);

}  // namespace flip::analysis
