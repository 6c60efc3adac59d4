// How far sampling may have put a time from the truth.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "analysis/run/figures.h"
#include "analysis/run/merge/attribution.h"

namespace flip::analysis {

struct ThreadTree;

// That of a node or a function. It is whole numbers, so that the order of merging does not matter.
struct Doubt {
  uint64_t self_variance_us2 = 0;
  uint64_t total_variance_us2 = 0;
  uint64_t crossed_ns = 0;            // What samples have moved into its total, or out of it.
  uint64_t clocked_ns = 0;            // Its time as the innermost timed call.
  Resolution resolution{};            // The coarsest of the threads in which it ran.
  bool beside_untimed_calls = false;  // One of those made calls that were only counted.

  void Add(const Doubt& other);

  // Whether the total, as the clock has measured it, is no longer what reports show.
  [[nodiscard]] bool SpoilsTotal(const Figures& figures) const;
  // Whether nothing shows that the self time was not spent in untimed calls.
  [[nodiscard]] bool SpoilsSelf(const Figures& figures) const;
  // Call it once the figures have their final bases.
  void SetErrors(Figures& figures) const;
};

// The variances and the crossed times. A node or a function comes once for each timing that adds to them.
struct ThreadDoubts {
  std::vector<std::pair<NodeIndex, Doubt>> nodes;
  std::vector<std::pair<FunctionId, Doubt>> functions;
};

ThreadDoubts DoubtsOf(const ThreadTree& tree);

}  // namespace flip::analysis
