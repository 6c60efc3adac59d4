#include "analysis/findings/findings.h"

#include <gtest/gtest.h>

#include "analysis/merged.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using flip::testing::Merged;
using flip::testing::ProcessBuilder;
using format::Role;
using format::Tier;

template <typename Kind>
std::optional<Kind> Found(const Profile& profile, const Waits* waits = nullptr) {
  for (const Finding& finding : Findings(profile, waits)) {
    if (const Kind* found = std::get_if<Kind>(&finding)) return *found;
  }
  return std::nullopt;
}

// It works for `work_ms` of its second, and waits for the rest.
format::ProcessFile Worker(uint32_t rank, int64_t work_ms) {
  ProcessBuilder run;
  run.BecomeRank(rank, 2);
  run.Time({run.Function("work", Tier::kTimed)}, 10, work_ms * kMs);
  run.Time({run.Function("MPI_Barrier", Role::kMpi)}, 1, (1000 - work_ms) * kMs);
  return run.file;
}

TEST(FindingsTest, AnEmptyRunHasOnlyItsOverhead) {
  const std::vector<Finding> all = Findings(Merged({ProcessBuilder().file}), nullptr);
  ASSERT_EQ(all.size(), 2);
  EXPECT_TRUE(std::get<findings::Heaviest>(all[0]).functions.empty());
  EXPECT_EQ(std::get<findings::OwnOverhead>(all[1]).target, 0.03);
}

TEST(FindingsTest, TheSixHeaviestAndTheMostCalledAreNamed) {
  ProcessBuilder run;
  for (int i = 1; i <= 8; ++i)
    run.Time({run.Function("f" + std::to_string(i), Tier::kTimed)}, 10 - i, i * kMs);
  const Profile profile = Merged({run.file});
  const auto heaviest = Found<findings::Heaviest>(profile).value();
  ASSERT_EQ(heaviest.functions.size(), 6);
  EXPECT_EQ(profile.functions[heaviest.functions.front()].name, "f8");
  EXPECT_EQ(heaviest.self_ns, 33 * kMs);
  const auto calls = Found<findings::CallCount>(profile).value();
  EXPECT_EQ(profile.functions[calls.most_called].name, "f1");
  EXPECT_EQ(calls.calls, 44);
  EXPECT_EQ(calls.functions, 8);
  EXPECT_TRUE(calls.is_exact);
  EXPECT_EQ(Found<findings::Evidence>(profile).value().sampled_share, 0);
}

TEST(FindingsTest, AJobHasImbalanceAndMpiInPlaceOfCalls) {
  const Profile profile = Merged({Worker(0, 400), Worker(1, 800)});
  const auto imbalance = Found<findings::Imbalance>(profile).value();
  EXPECT_EQ(profile.functions[imbalance.function].name, "work");
  EXPECT_EQ(imbalance.rank, 1);
  EXPECT_EQ(imbalance.most_ns, 800 * kMs);
  EXPECT_EQ(imbalance.mean_ns, 600 * kMs);
  const auto mpi = Found<findings::MpiTime>(profile).value();
  EXPECT_DOUBLE_EQ(mpi.share, 0.4);
  EXPECT_EQ(mpi.longest_call, "MPI_Barrier");
  EXPECT_DOUBLE_EQ(mpi.efficiency.value(), 0.6);
  EXPECT_FALSE(Found<findings::CallCount>(profile));
  EXPECT_FALSE(Found<findings::Imbalance>(Merged({Worker(0, 400), Worker(1, 400)})));
}

TEST(FindingsTest, TheLargestWaitIsASumOverRanks) {
  const Profile profile = Merged({Worker(0, 400), Worker(1, 800)});
  Waits waits;
  EXPECT_FALSE(Found<findings::MpiWaits>(profile, &waits));
  waits.waits = {{.kind = WaitKind::kLateSender, .rank = 0, .cause_rank = 1, .ns = 50 * kMs},
                 {.kind = WaitKind::kBarrier, .rank = 1, .cause_rank = 0, .ns = 40 * kMs},
                 {.kind = WaitKind::kBarrier, .rank = 0, .cause_rank = 1, .ns = 30 * kMs}};
  const auto found = Found<findings::MpiWaits>(profile, &waits).value();
  EXPECT_EQ(found.ns, 120 * kMs);
  EXPECT_EQ(found.largest.longest.kind, WaitKind::kBarrier);
  EXPECT_EQ(found.largest.cause_rank, 0);
}

TEST(FindingsTest, WaitingInOpenMpCountsAboveOnePercent) {
  for (const int64_t waiting_ms : {10, 11}) {
    ProcessBuilder run;
    run.Time({run.Function("work", Tier::kTimed)}, 1, (1000 - waiting_ms) * kMs);
    run.Time({run.Function("barrier", Role::kWaiting)}, 1, waiting_ms * kMs);
    EXPECT_EQ(Found<findings::OpenMpWaits>(Merged({run.file})).has_value(), waiting_ms == 11);
  }
}

TEST(FindingsTest, UnattributedTimeCountsAboveOnePercent) {
  for (const int64_t outside_ms : {10, 11}) {
    ProcessBuilder run;
    run.Time({run.Function("work", Tier::kTimed)}, 1, (1000 - outside_ms) * kMs);
    run.thread().timings.front().self_ns = outside_ms * kMs;
    EXPECT_EQ(Found<findings::Unattributed>(Merged({run.file})).has_value(), outside_ms == 11);
  }
}

}  // namespace
}  // namespace flip::analysis
