// A knapsack with one limit whose items may be taken in part, which bounds what whole items can be worth.
#pragma once

#include <span>
#include <vector>

#include "analysis/select/solver/knapsack.h"

namespace flip::analysis::selection {

struct Relaxation {
  double bound = 0;  // Holds even if the effort ran out.
  std::vector<ItemId> whole;
  std::vector<ItemId> partial;  // The next best items, of which only `share` fits. Rising.
  double share = 0;
  double price = 0;  // Their value per weight.
};

// Only the rising `items` take part, and what else they need counts as given. `weights` is indexed by item.
Relaxation Relax(const Knapsack& knapsack, std::vector<ItemId> items, std::span<const double> weights,
                 double capacity, Effort& effort);

}  // namespace flip::analysis::selection
