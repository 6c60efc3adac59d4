// The decisions of PIRA's loop: which functions the next round watches.
#pragma once

#include <optional>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/imbalance.h"
#include "analysis/strategy/observations.h"

namespace flip::analysis::strategy {

class Refinement {
 public:
  // Looks for hot spots unless it has an `imbalance_threshold`. It starts with `main` alone, and throws Error
  // if there is none. Between rounds the graph may gain calls, but no functions.
  Refinement(const CallGraph& graph, std::optional<double> imbalance_threshold);

  [[nodiscard]] const FunctionSet& selected() const { return selected_; }

  // Takes in a run with selected(). Returns false, and keeps the selection, at the fixed point.
  bool Advance(Observations observations, const Imbalances& imbalances);

 private:
  [[nodiscard]] FunctionSet Unseen(const FunctionSet& set) const;
  [[nodiscard]] FunctionSet CalleesOf(const FunctionSet& callers) const;
  [[nodiscard]] FunctionSet EntryPoints() const;
  [[nodiscard]] FunctionSet WithTailCallers(const FunctionSet& set) const;

  const CallGraph& graph_;
  std::optional<double> imbalance_threshold_;
  FunctionSet instrumentable_;
  FunctionSet selected_;
  FunctionSet seen_;  // Selected in any round so far. It only grows, so the loop ends.
  FunctionSet ran_;
  bool first_round_ = true;
  bool settled_ = false;  // Whether the last round left nothing to look at.
};

}  // namespace flip::analysis::strategy
