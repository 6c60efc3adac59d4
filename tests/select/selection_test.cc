#include "analysis/select/selection.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>

#include "analysis/merged.h"
#include "analysis/select/knapsack.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using format::FunctionKey;
using format::Tier;
using Symbols = std::vector<std::string>;

KnapsackItem Sum(const std::vector<KnapsackItem>& items, const std::vector<size_t>& taken) {
  KnapsackItem sum;
  for (const size_t index : taken) sum = {sum.weight + items[index].weight, sum.value + items[index].value};
  return sum;
}

TEST(Knapsack, EqualsBruteForce) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<KnapsackItem> items(random() % 11);
    for (KnapsackItem& item : items)
      item = {random() % 100 >> random() % 6, random() >> (20 + random() % 44)};
    const uint64_t capacity = random() % 200;
    uint64_t best = 0;
    for (uint32_t subset = 0; subset < 1U << items.size(); ++subset) {
      KnapsackItem sum;
      for (size_t i = 0; i < items.size(); ++i) {
        if ((subset >> i & 1U) != 0) sum = {sum.weight + items[i].weight, sum.value + items[i].value};
      }
      if (sum.weight <= capacity) best = std::max(best, sum.value);
    }
    const KnapsackItem packed = Sum(items, PackKnapsack(items, capacity));
    RC_ASSERT(packed.weight <= capacity);
    RC_ASSERT(packed.value == best);
  }));
}

TEST(Knapsack, StaysNearTheOptimumWithManyItems) {
  constexpr uint64_t kCapacity = 3000;
  for (uint64_t seed = 0; seed < 5; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<KnapsackItem> items(700);
    std::vector<uint64_t> best(kCapacity + 1);  // By capacity, from the textbook's exact table.
    for (KnapsackItem& item : items) {
      item.weight = 1 + random() % 40;
      item.value = 1000 * item.weight + random() % 5000;
      for (uint64_t room = kCapacity; room >= item.weight; --room) {
        best[room] = std::max(best[room], best[room - item.weight] + item.value);
      }
    }
    const KnapsackItem packed = Sum(items, PackKnapsack(items, kCapacity));
    EXPECT_LE(packed.weight, kCapacity);
    EXPECT_GE(packed.value, best[kCapacity] - best[kCapacity] / 200);
  }
}

// Time in proportion to calls is the hardest case: no packing beats another, so values must be rounded.
TEST(Knapsack, FillsTheBudgetWhenNoItemIsBetterThanAnother) {
  std::mt19937_64 random(1);
  std::vector<KnapsackItem> items(30);
  uint64_t capacity = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].weight = items[i].value = random() >> 24;
    if (i % 2 == 0) capacity += items[i].weight;
  }
  const KnapsackItem packed = Sum(items, PackKnapsack(items, capacity));
  EXPECT_LE(packed.weight, capacity);
  EXPECT_GE(packed.value, capacity - capacity / 1000);
}

// The run has 1 s of CPU time, so a target of 1% buys 100,000 calls at 100 ns.
class Select : public ::testing::Test {
 protected:
  FunctionKey Add(const std::string& symbol, uint64_t calls, int64_t self_ms, Tier tier = Tier::kTimed) {
    const FunctionKey function = run.Function(symbol, tier);
    run.Time({function}, calls, self_ms * kMs);
    return function;
  }

  Symbols Chosen(std::optional<double> target) {
    const Profile profile = flip::testing::Merged({run.file});
    selection = SelectFunctions(profile, {.target = target});
    Symbols symbols;
    for (const FunctionId id : selection.functions) symbols.push_back(profile.functions[id].symbol);
    return symbols;
  }

  flip::testing::ProcessBuilder run;
  Selection selection;
};

TEST_F(Select, CoversTheMostTimeWithinTheTarget) {
  Add("densest", 10'000, 200);
  Add("left", 50'000, 400);
  Add("right", 50'000, 400);
  EXPECT_EQ(Chosen(0.01), (Symbols{"left", "right"}));
  EXPECT_DOUBLE_EQ(selection.predicted_overhead, 0.01);
  EXPECT_DOUBLE_EQ(*selection.coverage, 0.8);
  EXPECT_EQ(Chosen(0), Symbols{});
  EXPECT_EQ(Chosen(std::nullopt).size(), 3);
}

TEST_F(Select, BudgetLeavesOutFlipsOwnTime) {
  Add("f", 60'000, 100);
  run.thread().record.calls_ns = 500 * kMs;
  EXPECT_EQ(Chosen(0.01), Symbols{});
  run.thread().record.calls_ns = 1000 * kMs;
  EXPECT_THROW(Chosen(0.01), Error);
}

TEST_F(Select, TimeWithoutSledsCountsForTheCaller) {
  Add("other", 100'000, 100);
  const FunctionKey wrapper = run.Function("wrapper", Tier::kTimed);
  run.Sample(run.Time({wrapper}, 100'000, 400 * kMs), {wrapper, run.Function("dgemm_", std::nullopt)}, 100);
  EXPECT_EQ(Chosen(0.01), Symbols{"wrapper"});
  EXPECT_DOUBLE_EQ(*selection.coverage, 0.8);
}

TEST_F(Select, CallersWithoutSelfTimeTakeWhatIsLeft) {
  const FunctionKey main = Add("main", 1, 0);
  run.Time({main, run.Function("work", Tier::kTimed)}, 10, 100 * kMs);
  Add("idle", 1, 0);
  EXPECT_EQ(Chosen(0.01), (Symbols{"main", "work"}));
}

TEST_F(Select, FunctionsThatAFilterCannotTellApartGoTogether) {
  for (const auto& [cheap, costly] : {std::pair("twin", "twin"),
                                      {"f", "f.constprop.0"},
                                      {"_ZN1AC1Ev", "_ZN1AC2Ev"},
                                      {"_Z3aC1Ev", "_Z3aC2Ev"}}) {
    Add(cheap, 1, 100);
    Add(costly, 200'000, 1);
  }
  EXPECT_EQ(Chosen(0.01), Symbols{"_Z3aC1Ev"});
  EXPECT_EQ(Chosen(0.1).size(), 8);
}

TEST_F(Select, LeavesOutWhatItCannotNameOrCount) {
  Add("", 1, 100);
  Add("unpatched", 1, 100, Tier::kSampled);
  Add("unpatched", 1, 100);
  run.Function("filtered", Tier::kOff);
  Add("fine", 1, 100);
  EXPECT_EQ(Chosen(0.5), Symbols{"fine"});
  const auto [unnamed, off, lower_bound, namesakes] = selection.unselectable;
  EXPECT_EQ(std::tuple(unnamed, off, lower_bound, namesakes), std::tuple(1, 1, 1, 1));
}

TEST_F(Select, LongListShedsRulesThatCoverNextToNothing) {
  Add("heavy", 1, 1'000'000);
  for (int i = 0; i < 1500; ++i) Add(std::to_string(i), 1, 1);
  EXPECT_EQ(Chosen(0.5).size(), 1000);
  EXPECT_GT(*selection.coverage, 0.999);
}

}  // namespace
}  // namespace flip::analysis
