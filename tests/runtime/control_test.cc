// Runs the budget and the policy against a model program on a fake clock.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "runtime/budget/budget.h"
#include "runtime/budget/history.h"
#include "runtime/budget/policy.h"
#include "runtime/budget/sampling_pace.h"

namespace flip::runtime {
namespace {

using format::Tier;

constexpr double kSecond = 1e9;
constexpr CallCosts kNativeCosts{.timed_ns = 30, .counted_ns = 0};

struct ModelFunction {
  double calls_per_s = 0;
  double time_share = 0;
};

class ModelThread {
 public:
  // `shared` holds what threads share: tiers and holds.
  ModelThread(double target, std::vector<Candidate>& shared, CallCosts costs = kNativeCosts)
      : budget_(target), shared_(shared), costs_(costs), calls_(shared.size()), at_review_(shared.size()) {}

  void Run(const std::vector<ModelFunction>& program, double work_ns) {
    constexpr double kTickNs = 4e6;
    constexpr double kSampleNs = 8e3;
    for (const double end_ns = work_ns_ + work_ns; work_ns_ < end_ns;) {
      double charged_per_ns = 1e-12;
      for (size_t i = 0; i < program.size(); ++i)
        charged_per_ns += CallNs(i) > 0 ? program[i].calls_per_s / kSecond : 0;
      const double step_ns =
          std::min({budget_.Credit(costs_.timed_ns, 32768) / charged_per_ns, kTickNs, end_ns - work_ns_ + 1});
      for (size_t i = 0; i < program.size(); ++i) {
        const double calls = program[i].calls_per_s * step_ns / kSecond;
        calls_[i] += calls;
        usage_.calls_ns += calls * CallNs(i);
        shared_[i].sampled_ns = static_cast<uint64_t>(program[i].time_share * work_ns_ + kTickNs);
      }
      work_ns_ += step_ns;
      usage_.fixed_ns += kSampleNs * step_ns / kTickNs;
      Checkpoint();
    }
  }

  [[nodiscard]] double overhead() const { return usage_.spent_ns() / work_ns_; }
  [[nodiscard]] int tier_changes() const { return tier_changes_; }

 private:
  [[nodiscard]] double CallNs(size_t function) const {
    const Tier tier = shared_[function].tier;
    if (tier == Tier::kTimed) return costs_.timed_ns;
    return tier == Tier::kCounted ? costs_.counted_ns : 0;
  }

  void Checkpoint() {
    constexpr double kPlanNs = 2e4;
    usage_.cpu_ns = work_ns_ + usage_.spent_ns();
    const Budget::Step step = budget_.Update(usage_);
    if (step == Budget::Step::kNone) return;

    std::vector<Candidate> candidates;
    for (size_t i = 0; i < calls_.size(); ++i) {
      Candidate candidate = shared_[i];
      candidate.id = i;
      candidate.total_calls = static_cast<uint64_t>(calls_[i]);
      candidate.window_calls = candidate.total_calls - at_review_[i];
      if (candidate.window_calls > 0 && candidate.tier != Tier::kSampled) candidates.push_back(candidate);
      if (step == Budget::Step::kReview) at_review_[i] = candidate.total_calls;
    }
    const auto now_ns = static_cast<uint64_t>(usage_.cpu_ns);
    ChooseTiers(candidates, budget_.AllowanceFor(step), costs_,
                {.now_ns = now_ns, .window_ns = now_ns - review_ns_});
    if (step == Budget::Step::kReview) review_ns_ = now_ns;
    for (const Candidate& candidate : candidates) {
      tier_changes_ += candidate.tier != shared_[candidate.id].tier ? 1 : 0;
      shared_[candidate.id] = candidate;
    }
    budget_.NotePlan(step, kPlanNs / 4);
    usage_.fixed_ns += kPlanNs;
  }

  Budget budget_;
  std::vector<Candidate>& shared_;
  CallCosts costs_;
  std::vector<double> calls_;
  std::vector<uint64_t> at_review_;
  Usage usage_;
  double work_ns_ = 0;
  uint64_t review_ns_ = 0;
  int tier_changes_ = 0;
};

TEST(Control, HoldsEveryTargetInHalfASecondOnRandomPrograms) {
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    std::vector<ModelFunction> program(20 + random() % 200);
    // Each calls the next, so any that fits the budget takes long enough to be worth timing.
    for (ModelFunction& function : program)
      function = {std::pow(10, 7.0 * static_cast<double>(random() % 1000) / 1000), 1};
    for (const double target : {0.01, 0.03, 0.10, 0.25}) {
      std::vector<Candidate> functions(program.size());
      ModelThread thread(target, functions);
      thread.Run(program, 0.5 * kSecond);
      EXPECT_LE(thread.overhead(), target) << "round " << round;
      thread.Run(program, 2 * kSecond);
      EXPECT_GE(thread.overhead(), target / 3) << "the budget is there to be spent; round " << round;
    }
  }
}

TEST(Control, KeepsRareFunctionsTimedBesideAFlood) {
  std::vector<Candidate> functions(2);
  ModelThread(0.01, functions).Run({{1e8, 0.5}, {100, 0.5}}, kSecond);
  EXPECT_EQ(functions[0].tier, Tier::kCounted);
  EXPECT_EQ(functions[1].tier, Tier::kTimed);
}

TEST(Control, SpendsOnTheFunctionWithMoreTimePerCall) {
  std::vector<Candidate> functions(2);
  ModelThread(0.03, functions).Run({{4.0e5, 0.001}, {4.5e5, 0.9}}, 5 * kSecond);
  EXPECT_EQ(functions[0].tier, Tier::kCounted);
  EXPECT_EQ(functions[1].tier, Tier::kTimed);
}

TEST(Control, LeavesTheBudgetUnspentRatherThanTimeAFloodOfBriefCalls) {
  // Calls of 100 ns, which would all fit the target together.
  const std::vector<ModelFunction> program = {{4e5, 0.04}, {1e4, 0.001}};
  std::vector<Candidate> functions(2);
  ModelThread thread(0.03, functions);
  thread.Run(program, 2 * kSecond);
  EXPECT_EQ(functions[0].tier, Tier::kCounted);
  EXPECT_EQ(functions[1].tier, Tier::kTimed);
  EXPECT_LE(thread.overhead(), 0.005);

  functions.assign(2, {.wants_only_time = false});
  ModelThread(0.03, functions).Run(program, 2 * kSecond);
  EXPECT_EQ(functions[0].tier, Tier::kTimed);
}

TEST(Control, FollowsAChangeOfPhaseInBothDirections) {
  std::vector<Candidate> functions(2);
  ModelThread thread(0.03, functions);
  thread.Run({{1e8, 0.9}, {1e3, 0.1}}, kSecond);
  thread.Run({{1e3, 0.1}, {1e8, 0.9}}, kSecond);
  EXPECT_EQ(functions[0].tier, Tier::kTimed);
  EXPECT_EQ(functions[1].tier, Tier::kCounted);
  EXPECT_LE(thread.overhead(), 0.03);
}

TEST(Control, SettlesAFunctionThatComesInBursts) {
  std::vector<Candidate> functions(1);
  ModelThread thread(0.03, functions);
  for (int burst = 0; burst < 40; ++burst) {
    thread.Run({{1e8, 0.1}}, 0.05 * kSecond);
    thread.Run({{1e3, 0.1}}, 0.45 * kSecond);
  }
  EXPECT_LE(thread.overhead(), 0.03);
  EXPECT_LT(thread.tier_changes(), 30);
}

TEST(Control, AQuietThreadCannotPromoteWhatABusyOneCannotAfford) {
  std::vector<Candidate> functions(1);
  ModelThread busy(0.03, functions);
  ModelThread quiet(0.03, functions);
  for (int slice = 0; slice < 300; ++slice) {
    busy.Run({{1e8, 0.5}}, 0.01 * kSecond);
    quiet.Run({{1e3, 0.5}}, 0.01 * kSecond);
  }
  EXPECT_EQ(functions[0].tier, Tier::kCounted);
  EXPECT_LE(quiet.tier_changes(), 2);
  EXPECT_LE(busy.overhead(), 0.03);
}

TEST(Control, GivesUpOnlyTheCountsThatItCannotAfford) {
  std::vector<Candidate> functions(3);
  ModelThread thread(0.03, functions, {.timed_ns = 60, .counted_ns = 20});
  thread.Run({{1e8, 0.3}, {6e5, 0.3}, {1e3, 0.3}}, 2 * kSecond);
  EXPECT_EQ(functions[0].tier, Tier::kSampled);
  EXPECT_EQ(functions[1].tier, Tier::kCounted);
  EXPECT_EQ(functions[2].tier, Tier::kTimed);
  EXPECT_LE(thread.overhead(), 0.03);
}

TEST(Control, RaisesTheAlarmForDeepDebtOnceButNotForStartUp) {
  Budget budget(0.03);
  budget.Update({.cpu_ns = 53e6, .growth_ns = 2e6, .fixed_ns = 50e6, .loading_ns = 50e6});
  EXPECT_FALSE(budget.TakeDeepDebtAlarm());
  budget.Update({.cpu_ns = 63e6, .calls_ns = 6e6, .growth_ns = 3e6, .fixed_ns = 50e6, .loading_ns = 50e6});
  EXPECT_TRUE(budget.TakeDeepDebtAlarm());
  EXPECT_FALSE(budget.TakeDeepDebtAlarm());
}

TEST(Control, TimesAPreferredFunctionFirstButOnlyIfItCanAffordIt) {
  std::vector<Candidate> candidates = {
      {.window_calls = 1000, .total_calls = 1000, .sampled_ns = 200'000'000, .id = 0},
      {.window_calls = 1000, .total_calls = 1000, .sampled_ns = 4'000'000, .id = 1, .preferred = true},
      {.window_calls = 9000, .total_calls = 9000, .sampled_ns = 4'000'000, .id = 2, .preferred = true}};
  ChooseTiers(candidates, {.keep_ns = 40'000, .brief_ns = 40'000}, kNativeCosts, {});
  for (const Candidate& candidate : candidates) EXPECT_EQ(candidate.tier == Tier::kTimed, candidate.id == 1);
}

TEST(Control, ChargesARegionWhatItCostsBeyondACall) {
  for (const bool is_label : {false, true}) {
    Candidate candidate{.window_calls = 1000,
                        .total_calls = 1000,
                        .sampled_ns = 1'000'000,
                        .wants_only_time = false,
                        .is_label = is_label};
    ChooseTiers({&candidate, 1}, {.keep_ns = 30'000}, {.timed_ns = 25, .label_extra_ns = 20}, {});
    EXPECT_EQ(candidate.tier, is_label ? Tier::kCounted : Tier::kTimed);
  }
}

TEST(Control, TimesALongKernelForItsEventsEvenInDebtAndBeforeItsWrapper) {
  constexpr CallCosts kWithMetrics{.timed_ns = 2000};
  // 100 ms at a target of 3%, with start-up unpaid. Either function alone would cost 0.8%.
  constexpr Allowance kInDebt{.count_ns = 2.25e6, .keep_ns = 2.8e5, .promote_ns = 2.5e5, .target = 0.03};
  for (const Tier first_tier : {Tier::kTimed, Tier::kCounted}) {
    for (const bool wants_only_time : {false, true}) {
      std::vector<Candidate> candidates(2, {.window_calls = 400,
                                            .total_calls = 400,
                                            .sampled_ns = 100'000'000,
                                            .tier = first_tier,
                                            .wants_only_time = wants_only_time});
      candidates[1].has_own_time = true;
      ChooseTiers(candidates, kInDebt, kWithMetrics, {});
      for (const Candidate& candidate : candidates)
        EXPECT_EQ(candidate.tier == Tier::kTimed, candidate.has_own_time && !wants_only_time);
    }
  }
}

TEST(SamplingPace, SlowsDownUnlessTheTargetIsHighOrOff) {
  constexpr SampleCosts kTick{.delivery_ns = 1000};
  constexpr uint64_t kLate = 1'000'000;
  for (const double target : {0.0, 0.01, 0.03}) {
    EXPECT_LT(SamplePeriodNs(target, kTick, 0), 4'000'000);
    EXPECT_NEAR(SamplePeriodNs(target, kTick, kLate), 16e6, 1);
  }
  EXPECT_NEAR(SamplePeriodNs(0.12, kTick, kLate), 4e6, 1);
  EXPECT_EQ(SamplePeriodNs(std::nullopt, kTick, kLate), SamplePeriodNs(std::nullopt, kTick, 0));
  EXPECT_GT(SamplePeriodNs(0.001, kTick, 0), 15'000'000) << "a tiny target cannot pay for more";
}

struct Intervals final : format::RecordSink {
  void AddRecord(format::Tag, std::span<const std::byte> fields,
                 std::initializer_list<std::string_view>) override {
    records.push_back(format::FieldsAs<format::IntervalRecord>(fields));
  }

  std::vector<format::IntervalRecord> records;
};

TEST(History, CoversAYearInBoundedSpaceAndLosesNoChange) {
  constexpr uint64_t kYearNs = uint64_t{365} * 24 * 3600 * 1'000'000'000;
  History history;
  format::IntervalRecord totals{};
  while (totals.wall_ns < kYearNs) {
    totals.wall_ns = history.due_ns();
    ++totals.demotions;
    Intervals written;
    history.Write(totals, written);
    ASSERT_LE(written.records.size(), format::kMaxIntervals);
    ASSERT_GE(written.records.size(), std::min<uint64_t>(totals.demotions, format::kMaxIntervals / 2));
    uint64_t demotions = 0;
    for (const format::IntervalRecord& interval : written.records) {
      ASSERT_EQ(interval.wall_ns * written.records.size(), totals.wall_ns);
      demotions += interval.demotions;
    }
    ASSERT_EQ(demotions, totals.demotions);
    history.Add(totals);
  }
}

}  // namespace
}  // namespace flip::runtime
