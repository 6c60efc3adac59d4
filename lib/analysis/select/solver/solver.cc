#include "analysis/select/solver/solver.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <queue>

#include "analysis/select/solver/relaxation.h"
#include "base/lists.h"

namespace flip::analysis::selection {
namespace {

constexpr size_t kAlwaysExactItems = 20;
constexpr int64_t kUnlimitedSteps = std::numeric_limits<int64_t>::max();
constexpr int64_t kSearchSteps = 150'000'000;
constexpr int64_t kFillSteps = 10'000'000;
// A search looks for the very best this long, and then settles for kCloseEnough.
constexpr int64_t kPerfectionistSteps = 5'000'000;
constexpr double kCloseEnough = 1e-4;
constexpr size_t kFewLimits = 4;
constexpr size_t kMaxRounds = 12;
constexpr int kRootBlendings = 24;
constexpr int kLaterBlendings = 3;
constexpr double kRoundingError = 1e-9;

void KeepBetter(Solution& best, const Packing& packing) {
  if (packing.value() <= best.value) return;
  best.items = packing.UsefulItems();
  best.value = packing.value();
}

// Best first. The bound comes from blending all limits into one, and relaxing that.
class Search {
 public:
  Search(const Knapsack& knapsack, Solution start, Effort& effort)
      : knapsack_(knapsack), best_(std::move(start)), effort_(effort), weights_(knapsack.values.size()) {}

  Solution Run() && {
    const bool exact = knapsack_.values.size() <= kAlwaysExactItems;
    const int64_t settle_at = effort_.steps_left - kPerfectionistSteps;
    branches_.push_back({.blend = std::vector<double>(knapsack_.capacities.size(), 1)});
    open_.emplace(best_.upper_bound, kRoot);
    while (!open_.empty() && open_.top().first > best_.value && !effort_.exhausted()) {
      const auto [bound, branch] = open_.top();
      const double gap = static_cast<double>(bound - best_.value) / static_cast<double>(bound);
      if (!exact && effort_.steps_left < settle_at && gap <= kCloseEnough) break;
      open_.pop();
      Explore(branch, bound);
    }
    best_.upper_bound = std::max(best_.value, open_.empty() ? 0 : open_.top().first);
    return std::move(best_);
  }

 private:
  static constexpr uint32_t kRoot = 0;

  // One decision more than its parent.
  struct Branch {
    uint32_t parent = kRoot;
    ItemId item = 0;
    bool takes = false;
    std::vector<double> blend;  // How much each limit counts.
  };

  void Explore(uint32_t branch, uint64_t bound) {
    effort_.Spend(knapsack_.values.size() + knapsack_.needs.arcs());
    Packing packing(knapsack_);
    std::vector<bool> refused(knapsack_.values.size());
    for (uint32_t at = branch; at != kRoot; at = branches_[at].parent) {
      if (!branches_[at].takes) {
        refused[branches_[at].item] = true;
      } else if (!packing.Add(branches_[at].item, effort_)) {
        return;
      }
    }

    std::vector<double> blend = std::move(branches_[branch].blend);
    std::vector<double> best_blend;
    Relaxation relaxation{.bound = std::numeric_limits<double>::infinity(), .whole = {}, .partial = {}};
    const int blendings = blend.size() == 1 ? 1 : branch == kRoot ? kRootBlendings : kLaterBlendings;
    std::optional<ItemId> item;
    for (int round = 0; round < blendings && (round == 0 || !effort_.exhausted()); ++round) {
      const double capacity = BlendLimits(packing, blend);
      Relaxation next = Relax(knapsack_, OpenItems(packing, refused, capacity), weights_, capacity, effort_);
      const std::vector<double> usage = UsageOfLimits(packing, next);
      if (next.bound < relaxation.bound) {
        item = ItemToDecide(next, usage);
        relaxation = std::move(next);
        best_blend = blend;
      }
      Reblend(blend, usage, round);
    }
    bound = std::min(bound, packing.value() + static_cast<uint64_t>(relaxation.bound));
    if (bound <= best_.value) return;

    Effort filling{kFillSteps};
    std::ranges::sort(relaxation.whole);
    for (const auto* items :
         {&std::as_const(relaxation).whole, &std::as_const(relaxation).partial, &knapsack_.greedy_order}) {
      packing.Fill(*items, filling);
    }
    effort_.Spend(kFillSteps - filling.steps_left);
    KeepBetter(best_, packing);
    if (bound <= best_.value || !item) return;
    for (const bool takes : {false, true}) {
      open_.emplace(bound, branches_.size());
      branches_.push_back({branch, *item, takes, best_blend});
    }
  }

  // Sets `weights_`, and returns the capacity that goes with them.
  double BlendLimits(const Packing& packing, const std::vector<double>& blend) {
    std::vector<double> factors(blend.size());
    double capacity = 0;
    for (uint32_t limit = 0; limit < blend.size(); ++limit) {
      const auto room = static_cast<double>(packing.room(limit));
      factors[limit] = blend[limit] / std::max(room, 1.0);
      capacity += factors[limit] * room;
    }
    for (ItemId item = 0; item < weights_.size(); ++item) {
      weights_[item] = 0;
      for (const Weight weight : knapsack_.weights[item]) {
        weights_[item] += factors[weight.limit] * weight.amount;
      }
    }
    return capacity;
  }

  // Those that are undecided, and still fit together with their heaviest chain of needs.
  std::vector<ItemId> OpenItems(const Packing& packing, const std::vector<bool>& refused, double capacity) {
    effort_.Spend(weights_.size() * knapsack_.capacities.size() + knapsack_.needs.arcs());
    std::vector<double> chains(weights_.size());
    std::vector<ItemId> items;
    for (ItemId item = 0; item < weights_.size(); ++item) {
      if (packing.holds(item)) continue;
      double chain = refused[item] || !packing.HasRoomFor(item) ? std::numeric_limits<double>::infinity() : 0;
      for (const ItemId need : knapsack_.needs[item]) chain = std::max(chain, chains[need]);
      chains[item] = chain + weights_[item];
      if (chains[item] <= capacity * (1 + kRoundingError)) items.push_back(item);
    }
    return items;
  }

  // Above 1 where the relaxed packing breaks a limit.
  [[nodiscard]] std::vector<double> UsageOfLimits(const Packing& packing,
                                                  const Relaxation& relaxation) const {
    std::vector<double> usage(knapsack_.capacities.size());
    const auto add = [&](const std::vector<ItemId>& items, double share) {
      for (const ItemId item : items) {
        for (const Weight weight : knapsack_.weights[item]) usage[weight.limit] += share * weight.amount;
      }
    };
    add(relaxation.whole, 1);
    add(relaxation.partial, relaxation.share);
    for (uint32_t limit = 0; limit < usage.size(); ++limit) {
      usage[limit] /= std::max(static_cast<double>(packing.room(limit)), 1.0);
    }
    return usage;
  }

  // Gives broken limits more say, in ever smaller steps.
  static void Reblend(std::vector<double>& blend, const std::vector<double>& usage, int round) {
    constexpr double kLeastSay = 1e-4;
    for (size_t limit = 0; limit < blend.size(); ++limit) {
      blend[limit] *= std::exp(2 * (std::min(usage[limit], 2.0) - 1) / std::sqrt(round + 1));
    }
    const double most = std::ranges::max(blend);
    for (double& say : blend) say = std::max(say / most, kLeastSay);
  }

  // The item that keeps the relaxed packing furthest from a real one. Empty if it is a real one.
  [[nodiscard]] std::optional<ItemId> ItemToDecide(const Relaxation& relaxation,
                                                   const std::vector<double>& usage) const {
    const auto worst = std::ranges::max_element(usage);
    if (!relaxation.partial.empty()) {
      return std::ranges::max(relaxation.partial, {}, [&](ItemId item) {
        return static_cast<double>(knapsack_.values[item]) + relaxation.price * weights_[item];
      });
    }
    if (*worst <= 1) return std::nullopt;
    return std::ranges::max(relaxation.whole, {}, [&](ItemId item) {
      const std::vector<Weight>& weights = knapsack_.weights[item];
      const auto found = std::ranges::find(weights, worst - usage.begin(), &Weight::limit);
      return found == weights.end() ? 0 : found->amount;
    });
  }

  const Knapsack& knapsack_;
  Solution best_;
  Effort& effort_;
  std::vector<double> weights_;
  std::vector<Branch> branches_;
  std::priority_queue<std::pair<uint64_t, uint32_t>> open_;  // Bound and branch.
};

Knapsack WithOnly(const Knapsack& knapsack, const std::vector<uint32_t>& limits) {
  Knapsack part{knapsack.values, {}, {}, knapsack.needs, knapsack.greedy_order};
  std::vector<std::optional<uint32_t>> places(knapsack.capacities.size());
  for (const uint32_t limit : limits) {
    places[limit] = part.capacities.size();
    part.capacities.push_back(knapsack.capacities[limit]);
  }
  for (const std::vector<Weight>& weights : knapsack.weights) {
    std::vector<Weight>& kept = part.weights.emplace_back();
    for (const Weight weight : weights) {
      if (places[weight.limit]) kept.push_back({*places[weight.limit], weight.amount});
    }
  }
  return part;
}

// The limits that the items break together, the worst first.
std::vector<uint32_t> BrokenLimits(const Knapsack& knapsack, const std::vector<ItemId>& items) {
  std::vector<int64_t> loads(knapsack.capacities.size());
  for (const ItemId item : items) {
    for (const Weight weight : knapsack.weights[item]) loads[weight.limit] += weight.amount;
  }
  std::vector<std::pair<double, uint32_t>> shares;
  for (uint32_t limit = 0; limit < loads.size(); ++limit) {
    if (loads[limit] <= knapsack.capacities[limit]) continue;
    shares.emplace_back(static_cast<double>(knapsack.capacities[limit]) / static_cast<double>(loads[limit]),
                        limit);
  }
  std::ranges::sort(shares);
  return Transformed(shares, &std::pair<double, uint32_t>::second);
}

// What fits of `items`, the most promising first, and then of all the others.
Packing Repair(const Knapsack& knapsack, const std::vector<ItemId>& items) {
  std::vector<ItemId> order = knapsack.greedy_order;
  std::erase_if(order, [&](ItemId item) { return !std::ranges::binary_search(items, item); });
  order.insert(order.end(), knapsack.greedy_order.begin(), knapsack.greedy_order.end());
  Packing packing(knapsack);
  Effort effort{kFillSteps};
  packing.Fill(order, effort);
  return packing;
}

}  // namespace

Solution PackGreedily(const Knapsack& knapsack) {
  Packing packing(knapsack);
  Effort effort{kFillSteps};
  packing.Fill(knapsack.greedy_order, effort);
  return {packing.UsefulItems(), packing.value(),
          std::reduce(knapsack.values.begin(), knapsack.values.end())};
}

// Thousands of ranks give thousands of limits, of which few decide anything. So the search takes on a limit
// only after an answer has broken it. The bound of each round holds for all limits.
Solution PackBest(const Knapsack& knapsack) {
  const bool exact = knapsack.values.size() <= kAlwaysExactItems;
  Solution best = PackGreedily(knapsack);
  std::vector<ItemId> all(knapsack.values.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<uint32_t> limits = BrokenLimits(knapsack, all);
  if (limits.empty()) return best;
  const bool in_rounds = limits.size() > kFewLimits;
  if (in_rounds) limits.resize(1);

  int64_t steps_left = kSearchSteps;
  for (size_t round = 0; best.value < best.upper_bound && (exact || round < kMaxRounds); ++round) {
    const int64_t steps = in_rounds ? steps_left / 4 : steps_left;
    Effort effort{exact ? kUnlimitedSteps : steps};
    const Knapsack part = WithOnly(knapsack, limits);
    Solution found = Search(part, best, effort).Run();
    if (!exact) steps_left -= steps - effort.steps_left;
    const std::vector<uint32_t> broken = BrokenLimits(knapsack, found.items);
    if (broken.empty()) return found;
    best.upper_bound = found.upper_bound;
    KeepBetter(best, Repair(knapsack, found.items));
    limits.push_back(broken.front());
  }
  return best;
}

}  // namespace flip::analysis::selection
