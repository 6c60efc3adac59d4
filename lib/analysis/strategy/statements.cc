#include "analysis/strategy/statements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/function_sets.h"
#include "base/lists.h"

namespace flip::analysis::strategy {
namespace {

// Sums over reachable sets have no linear algorithm. Each pass finds who reaches one block of components, as
// a cache line of bits for each, so memory stays linear.
constexpr size_t kBlockBytes = 64;
constexpr size_t kBlockBits = kBlockBytes * 8;

struct alignas(kBlockBytes) Block {
  std::array<uint64_t, kBlockBytes / sizeof(uint64_t)> words{};

  void Set(size_t bit) { words[bit / 64] |= uint64_t{1} << (bit % 64); }
  void Add(const Block& other) {
#pragma GCC unroll 8
    for (size_t word = 0; word < kBlockBytes / sizeof(uint64_t); ++word) words[word] |= other.words[word];
  }
};

// Adds up the weights of a block's bits, a byte at a time.
class BlockWeights {
 public:
  explicit BlockWeights(std::span<const uint64_t> weights) {
    for (size_t byte = 0; byte < kBlockBytes; ++byte) {
      for (unsigned bits = 1; bits < 256; ++bits) {
        const size_t lowest = (byte * 8) + std::countr_zero(bits);
        sums_[byte][bits] = sums_[byte][bits & (bits - 1)] + (lowest < weights.size() ? weights[lowest] : 0);
      }
    }
  }

  [[nodiscard]] uint64_t Of(const Block& block) const {
    uint64_t sum = 0;
    for (size_t word = 0; word < block.words.size(); ++word) {
      size_t byte = word * 8;
      for (uint64_t bits = block.words[word]; bits != 0; bits >>= 8) sum += sums_[byte++][bits & 0xff];
    }
    return sum;
  }

 private:
  std::vector<std::array<uint64_t, 256>> sums_{kBlockBytes};
};

std::vector<uint64_t> SumOverReach(const Adjacency& graph, std::span<const uint64_t> weights) {
  const Adjacency links = Reversed(Reversed(graph));  // In rising order.
  std::vector<uint64_t> sums(links.size());
  std::vector<Block> reached(links.size());
  for (size_t first = 0; first < links.size(); first += kBlockBits) {
    const BlockWeights block_weights(weights.subspan(first));
    for (size_t vertex = first; vertex < links.size(); ++vertex) {
      Block block;
      if (vertex < first + kBlockBits) block.Set(vertex - first);
      const std::span<const uint32_t> callees = links[vertex];
      for (auto callee = callees.rbegin(); callee != callees.rend() && *callee >= first; ++callee)
        block.Add(reached[*callee]);
      reached[vertex] = block;
      sums[vertex] += block_weights.Of(block);
    }
  }
  return sums;
}

}  // namespace

std::vector<uint64_t> InclusiveStatements(const CallGraph& graph) {
  const Condensation cycles = Condense(CalleeLinks(graph, LikelyCall));
  const FunctionSet instrumentable = Instrumentable(graph);
  std::vector<uint64_t> weights(cycles.arcs.size());
  for (GraphIndex index = 0; index < graph.functions.size(); ++index) {
    if (instrumentable[index]) weights[cycles.component_of[index]] += graph.functions[index].statements;
  }
  const std::vector<uint64_t> sums = SumOverReach(cycles.arcs, weights);
  return Transformed(cycles.component_of, [&](uint32_t component) { return sums[component]; });
}

}  // namespace flip::analysis::strategy
