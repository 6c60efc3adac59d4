// What must not be found: chance, trifles, and differences between spans of time.

#include <gtest/gtest.h>

#include "analysis/findings/findings.h"
#include "analysis/merged.h"
#include "analysis/ranks/balance.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using flip::testing::Merged;
using flip::testing::ProcessBuilder;
using format::Role;
using format::Tier;

// Each sample stands for 4 ms, and the two functions have 250 together.
format::ProcessFile SampledRank(uint32_t rank, uint64_t first_samples) {
  ProcessBuilder run;
  run.BecomeRank(rank, 2);
  const auto main = run.Function("main", Tier::kTimed);
  const uint32_t timing = run.Time({main}, 1, 1000 * kMs);
  run.Sample(timing, {main, run.Function("first", Tier::kCounted)}, first_samples);
  run.Sample(timing, {main, run.Function("second", Tier::kCounted)}, 250 - first_samples);
  return run.file;
}

format::ProcessFile TimedRank(uint32_t rank, int64_t work_ms, int64_t wall_ms = 1000) {
  ProcessBuilder run;
  run.BecomeRank(rank, 2);
  run.file.record.wall_ns = wall_ms * kMs;
  run.Time({run.Function("work", Tier::kTimed)}, 10, work_ms * kMs);
  run.Time({run.Function("MPI_Barrier", Role::kMpi)}, 1, (wall_ms - work_ms) * kMs);
  return run.file;
}

format::ProcessFile SuspendedRank(uint32_t rank, int64_t work_ms, uint64_t suspended_ms) {
  format::ProcessFile file = TimedRank(rank, work_ms);
  format::Thread& thread = file.threads.front();
  file.record.wall_ns += suspended_ms * kMs;
  thread.timings[1].self_ns += static_cast<int64_t>(suspended_ms) * kMs;
  thread.states = {1000 * kMs, 0, 0, suspended_ms * kMs, 4 * kMs};
  return file;
}

TEST(HonestFindingsTest, ASuspensionChangesNoShareOrFinding) {
  const Profile profile = Merged({SuspendedRank(0, 400, 100'000), SuspendedRank(1, 800, 100'100)});
  const std::vector<RankFigures> ranks = FiguresByRank(profile);
  EXPECT_NEAR(MpiShare(ranks).value_or(0), 0.4, 1e-6);
  const Efficiency efficiency = EfficiencyOf(ranks, profile.job).value_or(Efficiency{});
  EXPECT_NEAR(efficiency.load_balance, 0.75, 1e-6);
  EXPECT_NEAR(efficiency.parallel, 0.6, 1e-6);
  EXPECT_TRUE(WorstImbalance(profile));
  EXPECT_FALSE(Merged({SuspendedRank(0, 400, 500), SuspendedRank(1, 800, 0)}).job.is_comparable);
}

TEST(HonestFindingsTest, AWatchdogIsNoIdleWorker) {
  for (const format::Cause cause : {format::Cause::kSleep, format::Cause::kFile, format::Cause::kLock}) {
    ProcessBuilder run;
    run.BecomeRank(0, 1);
    run.Time({run.Function("work", Tier::kTimed)}, 1, 900 * kMs);
    run.Time({run.Function("MPI_Barrier", Role::kMpi)}, 1, 100 * kMs);
    run.AddThread();
    const auto other = run.Function("other", Tier::kTimed);
    const uint32_t timing = run.Time({other}, 1, 1000 * kMs);
    run.thread().states = {kMs, 0, 999 * kMs, 0, 4 * kMs};
    run.thread().blocked.push_back({timing, run.Node({other}), cause, 0, 999 * kMs, 0, 0});
    const Profile profile = Merged({run.file});
    EXPECT_NEAR(EfficiencyOf(FiguresByRank(profile), profile.job).value_or(Efficiency{}).parallel,
                cause == format::Cause::kLock ? 0.45 : 0.9, 0.01);
  }
}

TEST(HonestFindingsTest, AnImbalanceMustExceedTheErrorOfSampling) {
  EXPECT_FALSE(WorstImbalance(Merged({SampledRank(0, 115), SampledRank(1, 135)})));
  EXPECT_TRUE(WorstImbalance(Merged({SampledRank(0, 75), SampledRank(1, 175)})));
}

TEST(HonestFindingsTest, AMeasuredImbalanceMustMatter) {
  for (const int64_t work_ms : {830, 850}) {
    const Profile profile = Merged({TimedRank(0, 800), TimedRank(1, work_ms)});
    EXPECT_EQ(WorstImbalance(profile).has_value(), work_ms == 850);
    EXPECT_EQ(ClearlySlowest(profile, FiguresByRank(profile)) != nullptr, work_ms == 850);
  }
}

TEST(HonestFindingsTest, TheHeaviestMustLeadByMoreThanItsError) {
  for (const uint64_t samples : {130, 180}) {
    const std::vector<Finding> all = Findings(Merged({SampledRank(0, samples)}), nullptr);
    EXPECT_EQ(std::get<findings::Heaviest>(all.front()).first_is_clear, samples == 180);
  }
}

TEST(HonestFindingsTest, RanksAreComparedOnlyOverOneSpan) {
  const auto is_compared = [](const format::ProcessFile& other) {
    const Profile profile = Merged({TimedRank(0, 900), other});
    EXPECT_EQ(WorstImbalance(profile).has_value(), profile.job.is_comparable);
    EXPECT_EQ(EfficiencyOf(FiguresByRank(profile), profile.job).has_value(), profile.job.is_comparable);
    return profile.job.is_comparable;
  };
  format::ProcessFile early = TimedRank(1, 450, 500);
  EXPECT_TRUE(is_compared(early));
  early.record.ending = format::Ending::kRunning;
  EXPECT_FALSE(is_compared(early));

  using Unrecorded = format::UnrecordedRecord;
  for (const auto part : {&Unrecorded::reset_ns, &Unrecorded::paused_ns, &Unrecorded::stopped_ns}) {
    format::ProcessFile partial = TimedRank(1, 450, 500);
    partial.record.wall_ns = 1000 * kMs;
    partial.unrecorded.*part = 500 * kMs;
    EXPECT_FALSE(is_compared(partial));
  }
}

}  // namespace
}  // namespace flip::analysis
