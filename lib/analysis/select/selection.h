// Chooses the functions that another tool can afford to instrument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/profile.h"

namespace flip::analysis {

struct Budget {
  std::optional<double> target;  // A fraction of the program's own CPU time; empty for no bound.
  double call_ns = 100;          // What the tool takes for one call.
};

// Functions with sleds that cannot be selected, by reason.
struct Unselectable {
  size_t unnamed = 0;
  size_t off = 0;
  size_t lower_bound = 0;
  size_t namesakes = 0;  // Of one of the two kinds above, which a filter would let in with them.
};

struct Selection {
  std::vector<FunctionId> functions;  // Rising.
  size_t candidates = 0;              // Functions that ran and could have been selected.
  Unselectable unselectable;
  uint64_t calls = 0;
  uint64_t excluded_calls = 0;  // Of the other functions with sleds, as far as they were counted.
  double predicted_overhead = 0;
  std::optional<double> coverage;  // Of the time spent in functions; empty if there was none.
};

// Covers as much self time as the budget allows. Throws Error if the profile has no CPU time to take a share
// of.
Selection SelectFunctions(const Profile& profile, const Budget& budget);

}  // namespace flip::analysis
