#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace flip::analysis {

struct KnapsackItem {
  uint64_t weight = 0;
  uint64_t value = 0;
};

// The rising indices of the items to take, which weigh at most `capacity` together. An item without value is
// never taken.
//
// The 256 most valuable items are packed by dynamic programming, and the rest greedily. The result is optimal
// for up to 16 items, and for up to 256 unless they allow more than 65,536 packings that no other beats.
// It always lies within 0.8% of all the items' value of the optimum: rounding loses at most 256/65,536 of
// it, and the greedy part one item, which is worth at most 1/257 of it. The time is O(n log n).
std::vector<size_t> PackKnapsack(std::span<const KnapsackItem> items, uint64_t capacity);

}  // namespace flip::analysis
