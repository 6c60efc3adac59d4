// The split of times into running, ready and blocked, and their errors.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analysis/merged.h"
#include "analysis/run/names/lookup.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using format::Cause;
using format::FunctionKey;
using format::Tier;

class States : public ::testing::Test {
 protected:
  void Watch(uint64_t running_ms, uint64_t ready_ms, uint64_t blocked_ms, uint64_t suspended_ms = 0) {
    run.thread().record.cpu_ns = running_ms * kMs;
    run.thread().states = {running_ms * kMs, ready_ms * kMs, blocked_ms * kMs, suspended_ms * kMs, 4 * kMs};
  }
  void Block(uint32_t timing, FunctionKey function, Cause cause, uint64_t ms, uint64_t ready_ms = 0) {
    run.thread().blocked.push_back(
        {timing, run.Node({main, function}), cause, 0, ms * kMs, ready_ms * kMs, 4000 * 4000});
  }
  Figures Of(const std::string& name) {
    const Profile profile = flip::testing::Merged({run.file});
    return profile.functions[FindFunction(profile, name)].figures;
  }
  static double Ms(uint64_t ns) { return static_cast<double>(ns) / kMs; }

  flip::testing::ProcessBuilder run;
  FunctionKey main = run.Function("main", Tier::kTimed);
  FunctionKey work = run.Function("work", Tier::kCounted);
  FunctionKey wait = run.Function("wait", Tier::kCounted);
};

TEST_F(States, TheKernelsClocksSetTheAmountsAndSamplesThePlaces) {
  const uint32_t timing = run.Time({main}, 1, 1000 * kMs);
  Watch(400, 300, 300);
  run.Sample(timing, {main, work}, 90);
  run.thread().samples.back().weight_ns += 200 * kMs;
  Block(timing, wait, Cause::kFile, 150, 100);
  Block(timing, wait, Cause::kLock, 50);
  EXPECT_NEAR(Ms(Of("work").running_ns), 400, 1);
  EXPECT_NEAR(Ms(Of("work").ready_ns), 200, 1);
  EXPECT_NEAR(Ms(Of("wait").ready_ns), 100, 1);
  EXPECT_NEAR(Ms(Of("wait").blocked_on(Cause::kFile)), 225, 1);
  EXPECT_EQ(CauseNames(Of("wait")), "file+lock");
  EXPECT_EQ(Of("main").total_ns, 1000 * kMs);
  EXPECT_TRUE(Of("main").is_split);
}

TEST_F(States, UnseenWaitsGoWhereWaitsWereSeen) {
  const uint32_t timing = run.Time({main}, 1, 10'000 * kMs);
  Watch(1000, 6000, 3000);
  run.Sample(timing, {main, work}, 250);
  run.thread().samples.back().weight_ns += 200 * kMs;
  Block(timing, wait, Cause::kLock, 3000, 1800);
  EXPECT_NEAR(Ms(Of("work").running_ns), 1000, 5);
  EXPECT_NEAR(Ms(Of("work").ready_ns), 600, 5);
  EXPECT_NEAR(Ms(Of("wait").ready_ns), 5400, 5);
  EXPECT_NEAR(Ms(Of("work").self_error_ns), 4000.0 / 3, 20);
}

TEST_F(States, SuspensionLeavesTheCallThatItInterrupted) {
  run.Sample(run.Time({main}, 1, 410 * kMs), {main}, 100);
  run.Sample(run.Time({main, work}, 1, 2400 * kMs), {main, work}, 100);
  Watch(810, 0, 0, 2000);
  EXPECT_EQ(Of("work").total_ns, 400 * kMs);
  EXPECT_EQ(Of("main").self_ns, 410 * kMs);
  EXPECT_EQ(flip::testing::Merged({run.file}).all_time.blocked_on(Cause::kSuspended), 2000 * kMs);
}

TEST_F(States, OneUnwatchedThreadLeavesItsFunctionsUnsplit) {
  run.Time({main}, 1, 10 * kMs);
  Watch(10, 0, 0);
  run.AddThread();
  run.Time({work}, 1, 10 * kMs);
  EXPECT_TRUE(Of("main").is_split);
  EXPECT_FALSE(Of("work").is_split);
  EXPECT_FALSE(flip::testing::Merged({run.file}).all_time.is_split);
}

TEST_F(States, MeasuredNeedsEvidenceWhereCallsWentUntimed) {
  run.Time({main}, 1, 2 * kMs);
  Watch(2, 0, 0);
  EXPECT_EQ(Of("main").self_time, Basis::kMeasured);
  run.Count(work, 1000);
  EXPECT_EQ(Of("main").self_time, Basis::kMixed);
  EXPECT_EQ(Of("main").time, Basis::kMeasured);
  EXPECT_NEAR(Ms(Of("work").self_error_ns), 2, 0.01);
}

TEST_F(States, ReaderRefusesLooksThatFitNothing) {
  Block(run.Time({main}, 1, kMs), wait, Cause::kFile, 1);
  const auto parse = [&] { return format::ParseProcessFile(flip::testing::Serialize(run.file), "file"); };
  EXPECT_THROW(parse(), Error);
  Watch(0, 0, 1);
  const format::BlockedRecord good = run.thread().blocked[0];
  EXPECT_EQ(parse().threads[0].blocked.at(0).weight_ns, good.weight_ns);
  for (const format::BlockedRecord& bad : {format::BlockedRecord{9, 0, Cause::kFile, 0, 0, 0, 0},
                                           {0, 9, Cause::kFile, 0, 0, 0, 0},
                                           {0, 0, Cause::kSuspended, 0, 0, 0, 0}}) {
    run.thread().blocked[0] = bad;
    EXPECT_THROW(parse(), Error);
  }
}

TEST_F(States, ErrorsCoverTheTruthAndNoMore) {
  constexpr int kSamples = 500;
  constexpr int kRuns = 400;
  const uint32_t timing = run.Time({main}, 1, 4 * kMs * kSamples);
  run.Count(work, 1000);
  Watch(uint64_t{4} * kSamples, 0, 0);
  std::mt19937_64 random(1);
  for (const double share : {0.001, 0.005, 0.02, 0.5, 0.99}) {
    int covered = 0;
    double errors_ms = 0;
    for (int i = 0; i < kRuns; ++i) {
      const int hits = std::binomial_distribution(kSamples, share)(random);
      run.thread().samples.clear();
      run.Sample(timing, {main, work}, hits);
      run.Sample(timing, {main}, kSamples - hits);
      const Figures figures = Of("work");
      covered += std::abs(Ms(figures.self_ns) - 4 * kSamples * share) <= Ms(figures.self_error_ns) ? 1 : 0;
      errors_ms += Ms(figures.self_error_ns);
    }
    EXPECT_GT(covered, 0.93 * kRuns) << share;
    EXPECT_LT(errors_ms / kRuns, 2 * 4 * std::sqrt(kSamples * share * (1 - share) + 4)) << share;
  }
}

}  // namespace
}  // namespace flip::analysis
