#include "analysis/select/solver/knapsack.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>

namespace flip::analysis::selection {

Packing::Packing(const Knapsack& knapsack)
    : knapsack_(&knapsack), states_(knapsack.values.size()), rooms_(knapsack.capacities) {}

bool Packing::HoldsNeedsOf(ItemId item) const {
  return std::ranges::all_of(knapsack_->needs[item], [&](ItemId need) { return holds(need); });
}

bool Packing::HasRoomFor(ItemId item) const {
  return std::ranges::all_of(knapsack_->weights[item],
                             [&](Weight weight) { return weight.amount <= rooms_[weight.limit]; });
}

void Packing::Put(ItemId item) {
  for (const Weight weight : knapsack_->weights[item]) rooms_[weight.limit] -= weight.amount;
  states_[item] = State::kHeld;
  value_ += knapsack_->values[item];
  added_.push_back(item);
}

bool Packing::Add(ItemId item, Effort& effort) {
  added_.clear();
  const auto take = [&](ItemId next) {
    if (states_[next] != State::kOpen) return holds(next);
    effort.Spend(1 + knapsack_->needs[next].size());
    if (!HasRoomFor(next)) return false;
    Put(next);
    return true;
  };
  bool fits = take(item);
  for (size_t at = 0; fits && at < added_.size(); ++at) {
    fits = std::ranges::all_of(knapsack_->needs[added_[at]], take);
  }
  if (fits) return true;
  for (const ItemId added : added_) {
    effort.Spend(knapsack_->weights[added].size());
    for (const Weight weight : knapsack_->weights[added]) rooms_[weight.limit] += weight.amount;
    states_[added] = State::kOpen;
    value_ -= knapsack_->values[added];
  }
  states_[item] = State::kTooHeavy;  // For good, since a packing only grows.
  return false;
}

void Packing::Fill(std::span<const ItemId> items, Effort& effort) {
  for (; !items.empty() && !effort.exhausted(); items = items.subspan(1)) Add(items.front(), effort);
  if (!items.empty()) FillWhereReady(items);
}

void Packing::FillWhereReady(std::span<const ItemId> items) {
  constexpr uint32_t kUnwanted = std::numeric_limits<uint32_t>::max();
  std::vector<uint32_t> ranks(states_.size(), kUnwanted);
  for (uint32_t rank = items.size(); rank-- > 0;) ranks[items[rank]] = rank;
  std::vector<uint32_t> missing(states_.size());
  std::vector<Arc> awaited;
  using Ranked = std::pair<uint32_t, ItemId>;
  std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> ready;
  for (ItemId item = states_.size(); item-- > 0;) {
    if (ranks[item] == kUnwanted || states_[item] != State::kOpen) continue;
    for (const ItemId need : knapsack_->needs[item]) {
      if (holds(need)) continue;
      ++missing[item];
      awaited.emplace_back(need, item);
      ranks[need] = std::min(ranks[need], ranks[item]);
    }
    if (missing[item] == 0) ready.emplace(ranks[item], item);
  }
  const Adjacency waiting(states_.size(), awaited);
  while (!ready.empty()) {
    const ItemId item = ready.top().second;
    ready.pop();
    if (!HasRoomFor(item)) continue;
    Put(item);
    for (const ItemId next : waiting[item]) {
      if (--missing[next] == 0) ready.emplace(ranks[next], next);
    }
  }
}

std::vector<ItemId> Packing::UsefulItems() const {
  std::vector<bool> needed(states_.size());
  std::vector<ItemId> items;
  for (ItemId item = states_.size(); item-- > 0;) {
    if (!holds(item) || (knapsack_->values[item] == 0 && !needed[item])) continue;
    items.push_back(item);
    for (const ItemId need : knapsack_->needs[item]) needed[need] = true;
  }
  std::ranges::reverse(items);
  return items;
}

}  // namespace flip::analysis::selection
