#include "analysis/select/solver/selection.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/select/prediction.h"
#include "analysis/select/solver/solver.h"
#include "base/error.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

// If the target is out of reach, an empty filter would be closest to it, but would show nothing.
constexpr double kMostAboveLeast = 0.01;
// Where rules for all functions would cost more than this, those with the least time are not worth a rule.
constexpr double kCostlyRules = 0.01;
constexpr double kIgnoredShare = 0.001;
// A function in which no time was seen is added only to a short list, and for little of the room that is
// left.
constexpr size_t kShortList = 1000;
constexpr int64_t kOnePartIn = 100;
constexpr int64_t kLeftoverSteps = 10'000'000;
// Larger capacities are counted in coarser steps than nanoseconds.
constexpr double kMostCapacity = 4e9;

constexpr std::array kCurveTargets = {0.001, 0.005, 0.01, 0.02, 0.05, 0.1,  0.25, 0.5,
                                      1.0,   1.5,   2.5,  5.0,  10.0, 25.0, 100.0};

uint64_t ValueOf(const Model& model, const UnitSet& units) {
  uint64_t value = 0;
  for (UnitId unit = 0; unit < units.size(); ++unit) value += units[unit] ? model.units[unit].value : 0;
  return value;
}

// What a load has left to spend, and what each item would take of it.
class Account {
 public:
  Account(const std::vector<std::optional<ItemId>>& items, size_t size) : items_(items), costs_ns_(size) {}

  void Charge(const Counts& counts, const UnitSet& kept, const std::vector<Unit>& units, double selected_ns,
              double excluded_ns) {
    for (size_t at = 0; at < counts.units.size(); ++at) {
      const UnitId unit = counts.units[at];
      const auto count = static_cast<double>(counts.counts[at]);
      room_ns_ -= count * (kept[unit] ? selected_ns : excluded_ns);
      if (units[unit].standing == Standing::kCandidate) ChargeItem(unit, count * (selected_ns - excluded_ns));
    }
  }

  void ChargeItem(UnitId unit, double ns) {
    if (!items_[unit] || ns <= 0) return;
    if (costs_ns_[*items_[unit]] == 0) charged_.push_back(*items_[unit]);
    costs_ns_[*items_[unit]] += ns;
  }

  void Grant(double ns) { room_ns_ += ns; }

  // Adds a limit unless everything fits, and starts again.
  void Close(Knapsack& knapsack) {
    const double room_ns = std::max(std::exchange(room_ns_, 0), 0.0);
    double all_ns = 0;
    for (const ItemId item : charged_) all_ns += costs_ns_[item];
    if (all_ns > room_ns) {
      const double step_ns = std::max(1.0, room_ns / kMostCapacity);
      for (const ItemId item : charged_) {
        const double steps = std::min(std::ceil(costs_ns_[item] / step_ns), kMostCapacity + 1);
        knapsack.weights[item].push_back(
            {static_cast<uint32_t>(knapsack.capacities.size()), static_cast<uint32_t>(steps)});
      }
      knapsack.capacities.push_back(static_cast<int64_t>(room_ns / step_ns));
    }
    for (const ItemId item : charged_) costs_ns_[item] = 0;
    charged_.clear();
  }

 private:
  const std::vector<std::optional<ItemId>>& items_;
  std::vector<double> costs_ns_;
  std::vector<ItemId> charged_;
  double room_ns_ = 0;
};

}  // namespace

Selector::Selector(const Model& model, Wishes wishes)
    : model_(model),
      wishes_(std::move(wishes)),
      cycles_(Condense(wishes_.allow_gaps ? Adjacency(model.units.size(), {}) : model.callers)) {
  FindObstacles();
  KeepWithCallers();
  least_overhead_ = Predict(model_, {kept_, std::nullopt}).all.overhead.total();
  FormItems();
  IgnoreLightestItems();
}

void Selector::FindObstacles() {
  obstacles_.resize(cycles_.arcs.size());
  for (UnitId id = 0; id < model_.units.size(); ++id) {
    const Unit& unit = model_.units[id];
    const bool is_possible =
        unit.standing == Standing::kCandidate || (unit.standing < Standing::kCandidate && wishes_.keeps(id));
    if (unit.is_seen() && (!is_possible || wishes_.drops(id))) obstacles_[cycles_.component_of[id]] = id;
  }
  for (uint32_t component = 0; component < obstacles_.size(); ++component) {
    for (const uint32_t caller : cycles_.arcs[component]) {
      if (!obstacles_[component]) obstacles_[component] = obstacles_[caller];
    }
  }
}

std::optional<UnitId> Selector::ObstacleTo(UnitId unit) const {
  return obstacles_[cycles_.component_of[unit]];
}

void Selector::KeepWithCallers() {
  const auto is_wished = [&](UnitId unit) {
    return wishes_.keeps(unit) && model_.units[unit].can_be_recorded();
  };
  kept_components_.resize(cycles_.arcs.size());
  for (UnitId unit = 0; unit < model_.units.size(); ++unit) {
    if (!is_wished(unit)) continue;
    if (const std::optional<UnitId> obstacle = ObstacleTo(unit)) {
      throw Error("cannot keep " + Quoted(model_.units[unit].name) + " without its caller " +
                  Quoted(model_.units[*obstacle].name) +
                  (wishes_.drops(*obstacle) ? ", which is dropped" : ", which cannot be selected") +
                  "; add --allow-gaps");
    }
    kept_components_[cycles_.component_of[unit]] = true;
  }
  kept_components_ = Reach(cycles_.arcs, kept_components_);
  kept_.resize(model_.units.size());
  for (UnitId unit = 0; unit < kept_.size(); ++unit) {
    kept_[unit] =
        is_wished(unit) || (kept_components_[cycles_.component_of[unit]] && model_.units[unit].is_seen());
  }
}

// An item is a cycle of units. One that the profiler does not see weighs nothing, and only hands on its
// callers.
void Selector::FormItems() {
  std::vector<std::optional<ItemId>> item_of(cycles_.arcs.size());
  std::vector<Arc> needs;
  ItemId size = 0;
  for (uint32_t component = 0; component < item_of.size(); ++component) {
    if (obstacles_[component] || kept_components_[component]) continue;
    item_of[component] = size++;
    for (const uint32_t caller : cycles_.arcs[component]) {
      if (item_of[caller]) needs.emplace_back(*item_of[component], *item_of[caller]);
    }
  }
  unlimited_.needs = Adjacency(size, needs);
  unlimited_.values.resize(size);
  unlimited_.weights.resize(size);

  std::vector<std::pair<double, ItemId>> by_promise;
  std::vector<std::pair<double, ItemId>> by_visits;
  items_.resize(model_.units.size());
  for (UnitId id = 0; id < items_.size(); ++id) {
    const Unit& unit = model_.units[id];
    items_[id] = item_of[cycles_.component_of[id]];
    if (!items_[id] || unit.standing != Standing::kCandidate) continue;
    unlimited_.values[*items_[id]] += unit.value;
    const double visits = static_cast<double>(unit.calls) + static_cast<double>(unit.doubtful);
    if (unit.value > 0) {
      by_promise.emplace_back(visits / static_cast<double>(unit.value), *items_[id]);
    } else if (unit.leads_to_time) {
      by_visits.emplace_back(visits, *items_[id]);
    } else if (unit.calls > 0) {
      timeless_.push_back(*items_[id]);
    }
  }
  std::ranges::sort(by_promise);
  std::ranges::sort(by_visits);
  std::ranges::sort(timeless_);
  for (const auto& [visits_per_ns, item] : by_promise) unlimited_.greedy_order.push_back(item);
  for (const auto& [visits, item] : by_visits) idle_callers_.push_back(item);
}

void Selector::IgnoreLightestItems() {
  double rule_share = 0;
  for (const Run& run : model_.runs) {
    const Load& whole = run.loads.front();
    rule_share = std::max(rule_share, StartupNsPerRule(model_, run) * whole.startups / whole.time_ns);
  }
  const auto open =
      std::ranges::count_if(items_, [](std::optional<ItemId> item) { return item.has_value(); });
  rules_are_costly_ = rule_share * static_cast<double>(open) > kCostlyRules;
  if (!rules_are_costly_) return;
  std::vector<std::pair<uint64_t, ItemId>> by_value;
  by_value.reserve(unlimited_.values.size());
  for (ItemId item = 0; item < unlimited_.values.size(); ++item)
    by_value.emplace_back(unlimited_.values[item], item);
  std::ranges::sort(by_value);
  for (const auto& [value, item] : by_value) {
    if (static_cast<double>(value) >= rule_share * model_.full_value) break;
    if (static_cast<double>(ignored_value_ + value) > kIgnoredShare * model_.full_value) break;
    ignored_value_ += std::exchange(unlimited_.values[item], 0);
  }
  std::erase_if(unlimited_.greedy_order, [&](ItemId item) { return unlimited_.values[item] == 0; });
}

void Selector::SetLimits(double target, Knapsack& knapsack) const {
  const ProfilerCosts& costs = model_.profiler.costs;
  Account account(items_, knapsack.values.size());
  for (const Run& run : model_.runs) {
    const double rule_ns = StartupNsPerRule(model_, run);
    const double selected_ns = StartupNsPerSelected(model_);
    for (const Load& load : run.loads) {
      account.Grant(target * load.time_ns - load.startups * (FixedStartupNs(model_, run) + rule_ns));
      account.Charge(load.calls, kept_, model_.units, costs.visit_ns, costs.filtered_ns);
      account.Charge(load.doubtful, kept_, model_.units, costs.visit_ns, 0);
      for (UnitId id = 0; (rule_ns > 0 || selected_ns > 0) && id < items_.size(); ++id) {
        const double startup_ns = load.startups * (selected_ns + rule_ns * model_.units[id].rules);
        if (kept_[id]) account.Grant(-startup_ns);
        if (model_.units[id].standing == Standing::kCandidate) account.ChargeItem(id, startup_ns);
      }
      account.Close(knapsack);
    }
  }
}

// Budget that is left goes to callers without self time, which then show the time of their excluded callees.
// Next come cheap functions in which this run saw no time, although another may.
UnitSet Selector::Complete(const Knapsack& knapsack, const std::vector<ItemId>& items) const {
  Packing packing(knapsack);
  Effort effort{kLeftoverSteps};
  for (const ItemId item : items) packing.Add(item, effort);
  packing.Fill(idle_callers_, effort);
  size_t listed = items.size() + idle_callers_.size();
  for (const ItemId item : timeless_) {
    if (rules_are_costly_ || listed >= kShortList) break;
    const bool is_cheap = std::ranges::all_of(knapsack.weights[item], [&](Weight weight) {
      return weight.amount <= packing.room(weight.limit) / kOnePartIn;
    });
    if (is_cheap && !packing.holds(item) && packing.HoldsNeedsOf(item) && packing.Add(item, effort)) ++listed;
  }
  UnitSet units = kept_;
  for (UnitId id = 0; id < units.size(); ++id) {
    if (items_[id] && packing.holds(*items_[id]) && model_.units[id].is_seen()) units[id] = true;
  }
  return units;
}

std::optional<double> Selector::Attainable(std::optional<double> target) const {
  if (!target || *target >= least_overhead_) return target;
  return least_overhead_ + std::min(*target, kMostAboveLeast);
}

Selection Selector::Choose(std::optional<double> target, bool greedily) const {
  Knapsack knapsack = unlimited_;
  if (target) SetLimits(*Attainable(target), knapsack);
  const Solution best = PackBest(knapsack);
  Selection selection{Complete(knapsack, PackGreedily(knapsack).items), std::nullopt};
  if (!greedily) {
    // The ignored items that either takes along may tip the balance.
    UnitSet units = Complete(knapsack, best.items);
    if (ValueOf(model_, units) >= ValueOf(model_, selection.units)) selection.units = std::move(units);
  }
  if (model_.full_value > 0) {
    const uint64_t bound = ValueOf(model_, kept_) + best.upper_bound + ignored_value_;
    selection.upper_bound = static_cast<double>(bound) / model_.full_value;
  }
  return selection;
}

Selection Selector::Best(std::optional<double> target) const { return Choose(target, false); }

Selection Selector::Greedy(std::optional<double> target) const { return Choose(target, true); }

std::vector<CurvePoint> Selector::Curve() const {
  const auto point_at = [&](double target, const UnitSet& units) {
    const RunPrediction all = Predict(model_, {units, std::nullopt}).all;
    return CurvePoint{target, all.overhead.total(), all.coverage,
                      static_cast<size_t>(std::ranges::count(units, true))};
  };
  CurvePoint last = point_at(0, Best(std::nullopt).units);
  last.target = last.overhead;
  std::vector<CurvePoint> curve;
  std::vector<double> targets(kCurveTargets.begin(), kCurveTargets.end());
  std::erase_if(targets, [&](double target) { return target < least_overhead_; });
  // Round targets lie far apart where the least overhead is high.
  if (const double first = least_overhead_ + kMostAboveLeast; targets.empty() || first < targets.front()) {
    targets.insert(targets.begin(), first);
  }
  for (const double target : targets) {
    if (target >= last.overhead) break;
    CurvePoint point = point_at(target, Best(target).units);
    if (!curve.empty() && point.coverage < curve.back().coverage) point = curve.back();
    point.target = target;
    curve.push_back(point);
    if (point.coverage >= last.coverage) return curve;
  }
  curve.push_back(last);
  return curve;
}

}  // namespace flip::analysis::selection
