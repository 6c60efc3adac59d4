// A knapsack with several limits, in which an item may need others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/graph/adjacency.h"

namespace flip::analysis::selection {

using ItemId = uint32_t;

struct Weight {
  uint32_t limit = 0;
  uint32_t amount = 0;
};

struct Knapsack {
  std::vector<uint64_t> values;
  std::vector<std::vector<Weight>> weights;  // By item; at most one for each limit.
  std::vector<int64_t> capacities;           // By limit.
  Adjacency needs;                           // Each item needs only lower ones.
  std::vector<ItemId> greedy_order;          // Every item with a value, the most promising first.
};

// Work is counted in steps and not in time, so that every machine gives the same answer.
struct Effort {
  int64_t steps_left = 0;

  void Spend(size_t steps) { steps_left -= static_cast<int64_t>(steps); }
  [[nodiscard]] bool exhausted() const { return steps_left <= 0; }
};

// A growing set of items that is always within the limits and holds all that its items need.
class Packing {
 public:
  explicit Packing(const Knapsack& knapsack);

  // Adds the item with all that it needs, if that fits.
  bool Add(ItemId item, Effort& effort);

  // Adds each that fits, in this order. Once the effort is spent, an item has to wait until others have
  // brought in all that it needs.
  void Fill(std::span<const ItemId> items, Effort& effort);

  [[nodiscard]] bool holds(ItemId item) const { return states_[item] == State::kHeld; }
  [[nodiscard]] bool HoldsNeedsOf(ItemId item) const;
  [[nodiscard]] bool HasRoomFor(ItemId item) const;  // For it alone.
  [[nodiscard]] int64_t room(uint32_t limit) const { return rooms_[limit]; }
  [[nodiscard]] uint64_t value() const { return value_; }

  // Rising, and without those that have no value and that no other needs.
  [[nodiscard]] std::vector<ItemId> UsefulItems() const;

 private:
  enum class State : uint8_t { kOpen, kHeld, kTooHeavy };

  void Put(ItemId item);
  void FillWhereReady(std::span<const ItemId> items);

  const Knapsack* knapsack_;
  std::vector<State> states_;
  std::vector<int64_t> rooms_;
  std::vector<ItemId> added_;  // By the Add() in progress.
  uint64_t value_ = 0;
};

}  // namespace flip::analysis::selection
