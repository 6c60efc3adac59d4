// Directed graphs over numbered nodes, packed for walking.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace flip::analysis::selection {

using Arc = std::pair<uint32_t, uint32_t>;  // From, to.

class Adjacency {
 public:
  Adjacency() = default;
  Adjacency(size_t nodes, std::span<const Arc> arcs);  // Drops loops and repeated arcs.

  [[nodiscard]] size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] size_t arcs() const { return targets_.size(); }
  std::span<const uint32_t> operator[](size_t node) const {
    return {targets_.data() + starts_[node], targets_.data() + starts_[node + 1]};
  }

 private:
  std::vector<size_t> starts_{0};
  std::vector<uint32_t> targets_;
};

// The nodes that `starts` lead to, each once: first themselves, then the nearer before the farther.
std::vector<uint32_t> Reach(const Adjacency& graph, std::span<const uint32_t> starts);

// A graph with each cycle drawn together into one node.
struct Condensation {
  std::vector<uint32_t> component_of;
  Adjacency arcs;  // Each leads to a lower number.
};

Condensation Condense(const Adjacency& graph);

}  // namespace flip::analysis::selection
