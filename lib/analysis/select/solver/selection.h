// Chooses the functions that another profiler can afford to instrument.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/graph/adjacency.h"
#include "analysis/select/model/model.h"
#include "analysis/select/solver/knapsack.h"

namespace flip::analysis::selection {

struct Wishes {
  bool allow_gaps = false;
  UnitSet keep;  // Empty for none, like the next.
  UnitSet drop;  // It wins over `keep`.

  [[nodiscard]] bool drops(UnitId unit) const { return !drop.empty() && drop[unit]; }
  [[nodiscard]] bool keeps(UnitId unit) const { return !keep.empty() && keep[unit] && !drops(unit); }
};

struct Selection {
  UnitSet units;
  std::optional<double> upper_bound;  // On the coverage of any selection within the same overhead.
};

struct CurvePoint {
  double target = 0;
  double overhead = 0;
  std::optional<double> coverage;
  size_t functions = 0;
};

class Selector {
 public:
  // Throws Error if a function is to be kept, but a caller of it cannot be selected.
  Selector(const Model& model, Wishes wishes);

  // With nothing selected but what is to be kept.
  [[nodiscard]] double least_overhead() const { return least_overhead_; }

  // A target is a fraction of the program's own CPU time, or empty for no bound. One that is out of reach
  // gives way to a little more than the least overhead.
  [[nodiscard]] std::optional<double> Attainable(std::optional<double> target) const;
  [[nodiscard]] Selection Best(std::optional<double> target) const;
  [[nodiscard]] Selection Greedy(std::optional<double> target) const;  // By time per call.

  // The best coverage at round targets, from the least overhead up to where it stops growing.
  [[nodiscard]] std::vector<CurvePoint> Curve() const;

  // The unit itself or a caller, which rules it out at any target.
  [[nodiscard]] std::optional<UnitId> ObstacleTo(UnitId unit) const;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Wishes& wishes() const { return wishes_; }

 private:
  void FindObstacles();
  void KeepWithCallers();
  void FormItems();
  void IgnoreLightestItems();
  void SetLimits(double target, Knapsack& knapsack) const;
  [[nodiscard]] Selection Choose(std::optional<double> target, bool greedily) const;
  [[nodiscard]] UnitSet Complete(const Knapsack& knapsack, const std::vector<ItemId>& items) const;

  const Model& model_;
  Wishes wishes_;
  Condensation cycles_;                           // Of the callers that a unit needs.
  std::vector<std::optional<UnitId>> obstacles_;  // By component.
  std::vector<bool> kept_components_;
  UnitSet kept_;
  double least_overhead_ = 0;
  std::vector<std::optional<ItemId>> items_;  // By unit, for those that are open to choice.
  Knapsack unlimited_;
  std::vector<ItemId> idle_callers_;  // Without self time, but with time in their callees.
  std::vector<ItemId> timeless_;
  uint64_t ignored_value_ = 0;
  bool rules_are_costly_ = false;
};

}  // namespace flip::analysis::selection
