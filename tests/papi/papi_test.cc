// The arithmetic of counters that most machines for testing do not have.

#include <gtest/gtest.h>

#include <vector>

#include "runtime/services/metrics/helper/energy_meter.h"
#include "runtime/services/metrics/helper/formula.h"
#include "runtime/services/metrics/multiplexing.h"
#include "runtime/services/metrics/sampling_period.h"

namespace flip {
namespace {

using Weights = std::vector<double>;

TEST(Formula, GivesTheWeightsOfSums) {
  EXPECT_EQ(papi::WeightsOfPreset("NOT_DERIVED", "", 1), Weights({1}));
  EXPECT_EQ(papi::WeightsOfPreset("DERIVED_SUB", "", 3), Weights({1, -1, -1}));
  EXPECT_EQ(papi::WeightsOfPostfix("N0|N1|2|*|+|N2|N3|+|4|*|+|", 4), Weights({1, 2, 4, 4}));
  EXPECT_EQ(papi::WeightsOfPostfix("N0|512|128|/|*|N1|-", 2), Weights({4, -1}));
  EXPECT_EQ(papi::WeightsOfPostfix("3|N0|*|", 1), Weights({3}));
}

TEST(Formula, RefusesWhatCannotBeAddedUp) {
  EXPECT_FALSE(papi::WeightsOfPreset("DERIVED_PS", "", 2));
  for (const char* formula :
       {"N0|N1|/|", "N0|N1|*|", "N0|#|*|", "N0|1|+|", "N0|0|/|", "N2|", "N0|N1|", "+", "N", ""})
    EXPECT_FALSE(papi::WeightsOfPostfix(formula, 2)) << formula;
}

constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kRange = 262'143'328'850;

TEST(EnergyMeter, CatchesEveryWrapOfADay) {
  constexpr uint64_t kMicrowatts = 300'000'000;
  constexpr uint64_t kSeconds = 86'400;
  papi::EnergyMeter meter(1, kRange);
  for (uint64_t second = 0; second <= kSeconds; ++second)
    meter.Advance((12345 + second * kMicrowatts) % kRange, second * kSecond);
  EXPECT_EQ(meter.microjoules(), kSeconds * kMicrowatts);
}

TEST(EnergyMeter, TakesNoWrapFromACounterThatOnlyNowMoves) {
  papi::EnergyMeter meter(1, kRange);
  meter.Advance(kRange / 2, 0);
  meter.Advance(60, kSecond);
  meter.Advance(100, 2 * kSecond);
  EXPECT_EQ(meter.microjoules(), 40);
}

TEST(Multiplexing, ScalesByTheTimeOnTheProcessor) {
  const MetricPlan::Group group{.first_counter = 0, .counters = 2, .first_word = 0};
  const runtime::Words thread = {0, 1000, 500, 5000, 50};
  const auto scaled = [&](runtime::Words timing) {
    runtime::MakeUpForWaiting(group, thread, timing);
    return timing;
  };
  EXPECT_EQ(scaled({0, 100, 100, 7, 3}), runtime::Words({0, 100, 100, 7, 3}));
  EXPECT_EQ(scaled({0, 100, 25, 7, 3}), runtime::Words({0, 100, 25, 28, 12}));
  EXPECT_EQ(scaled({0, 100, 0, 0, 0}), runtime::Words({0, 100, 0, 1000, 10}));
}

TEST(Multiplexing, HasAnErrorThatShrinksWithTheTurns) {
  const MetricPlan::Group group{.first_counter = 0, .counters = 1, .first_word = 0};
  EXPECT_EQ(runtime::RelativeVariance(group, {0, 4e8, 4e8}), 0);
  EXPECT_DOUBLE_EQ(runtime::RelativeVariance(group, {0, 8e8, 4e8}), 0.005);
  EXPECT_DOUBLE_EQ(runtime::RelativeVariance(group, {0, 1e6, 0}), 1);
}

TEST(HybridProcessor, AddsUpItsKindsOfCoresAndScalesNone) {
  const std::vector<MetricPlan::Group> groups = {
      {.first_counter = 0, .counters = 1, .first_word = 0, .core_kind = 4},
      {.first_counter = 1, .counters = 1, .first_word = 4, .core_kind = 10},
      {.first_counter = 2, .counters = 1, .first_word = 8, .core_kind = 10}};
  const runtime::Words thread = {0, 1000, 700, 5, 0, 1000, 300, 5, 0, 1000, 100, 5};
  runtime::Words timing = thread;
  runtime::MakeUpForWaiting(groups[0], thread, timing);
  EXPECT_EQ(timing, thread);
  EXPECT_TRUE(runtime::CoverAllCores(groups, 0b011, thread));
  EXPECT_FALSE(runtime::CoverAllCores(groups, 0b001, thread));
  EXPECT_FALSE(runtime::CoverAllCores(groups, 0b111, thread));
}

TEST(SamplingPeriod, FollowsTheRateRarelyAndNeverInStepWithALoop) {
  constexpr uint64_t kEventsPerTick = 10'000'000;
  runtime::SamplingPeriod pace(37);
  int changes = 0;
  for (uint64_t tick = 1; tick <= 1000; ++tick) {
    changes += pace.Follow(tick * kEventsPerTick, {200 + 2 * tick, 30, 17}, tick * 7919) ? 1 : 0;
    EXPECT_LE(kEventsPerTick / pace.period(), 60);
    for (uint64_t steps = 2; steps < 64; ++steps) ASSERT_NE(pace.period() % steps, 0);
  }
  EXPECT_LT(changes, 40);
  EXPECT_NEAR(pace.period(), kEventsPerTick / 2.0, kEventsPerTick / 4.0);
}

}  // namespace
}  // namespace flip
