// The running sums of a merge, numbered in order of arrival.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/merge/doubts.h"
#include "analysis/run/profile.h"

namespace flip::analysis {

struct FunctionTotals {
  uint32_t module = 0;
  uint32_t address = 0;
  std::map<std::string, int> symbols;  // With their weight in the choice of a name.
  std::optional<format::Tier> tier;
  uint64_t tier_changes = 0;
  uint64_t calls = 0;
  bool calls_are_lower_bound = false;
  bool has_untimed_calls = false;
  bool has_times = false;       // A process that took times has it.
  bool self_is_shared = false;  // Samples moved time between it and another function.
  Doubt doubt;
  std::optional<format::Role> role;
  std::optional<Iterations> iterations;
};

struct NodeTotals {
  FunctionId function = kRootFunction;
  NodeIndex parent = kRootNode;  // Lower than the node's own index.
  Amounts amounts{};
  Doubt doubt{};
  bool recursive = false;
  bool timed = false;           // Also for a call that began before a fork, which is not counted again.
  bool self_is_shared = false;  // Samples moved time between it and another node.
};

struct Totals {
  Profile profile;  // Without its functions, nodes and warnings, which are made of the rest.
  std::vector<FunctionTotals> functions = std::vector<FunctionTotals>(kFirstRealFunction);
  std::vector<NodeTotals> nodes = std::vector<NodeTotals>(1);
  std::map<std::string, uint64_t> warnings;
  uint64_t total_ns = 0;
  bool knows_states = false;  // Of any thread.
};

// Completes the profile: puts everything into its canonical order and derives the figures. Functions get
// symbols, but no names yet. Returns each function's new id.
std::vector<FunctionId> Summarize(Totals& totals);

}  // namespace flip::analysis
