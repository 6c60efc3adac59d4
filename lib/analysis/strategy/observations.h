// What profiles say about the functions of a call graph.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/run/profile.h"

namespace flip::analysis {

// One flag for each function of a graph.
using FunctionSet = std::vector<bool>;

struct Observation {
  uint64_t calls = 0;
  uint64_t self_ns = 0;
  uint64_t total_ns = 0;
  double self_share = 0;  // Fractions of the profile's time.
  double total_share = 0;
  bool counted = true;    // False if the calls are unknown, as without sleds.
  bool excluded = false;  // By the run's filter, so that nothing is known.
};

// Indexed like the graph's functions; empty without a profile.
using Observations = std::vector<Observation>;

// `matches` comes from MatchProfile().
Observations Observe(const CallGraph& graph, const Profile& profile,
                     std::span<const std::optional<GraphIndex>> matches);

// PIRA compares with `main`, which has the largest total time unless other threads do the work.
FunctionSet WithShareOfLargestTotal(const Observations& observations, double share);

}  // namespace flip::analysis
