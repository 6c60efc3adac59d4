#pragma once

#include <cstdint>
#include <vector>

#include "analysis/select/solver/knapsack.h"

namespace flip::analysis::selection {

struct Solution {
  std::vector<ItemId> items;  // Rising.
  uint64_t value = 0;
  uint64_t upper_bound = 0;  // No packing is worth more.
};

// Goes through the knapsack's greedy order once. It knows no better bound than all the values.
Solution PackGreedily(const Knapsack& knapsack);

// Branch and bound, starting from the greedy packing. It is exact for up to 20 items. With more it stops
// within 0.01% of its bound, or after a fixed number of steps.
Solution PackBest(const Knapsack& knapsack);

}  // namespace flip::analysis::selection
