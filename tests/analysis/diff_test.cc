#include "analysis/diff/diff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "analysis/merged.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using flip::testing::kMs;
using flip::testing::Merged;
using flip::testing::ProcessBuilder;
using format::Tier;
using Names = std::vector<std::string>;

constexpr double kSampleS = 0.004;

// A program whose main calls its functions in a loop, and the machine that it runs on.
struct Simulation {
  std::map<std::string, double> seconds = {{"a", 2}, {"b", 3}, {"c", 2}, {"d", 1}, {"e", 1}};
  uint64_t calls = 1000;
  Tier tier = Tier::kTimed;
  double slowness = 1;
  double load = 0;  // Time without the CPU, for each second with it.
  double nap_s = 0;
  double stall_s = 0;  // Once, in d.

  Profile operator()(std::mt19937& random) const {
    ProcessBuilder builder;
    const format::FunctionKey main = builder.Function("main", Tier::kTimed);
    const uint32_t in_main = builder.Time({main}, 1, 0);
    builder.thread().record.cpu_ns = 0;
    for (const auto& [name, usual_s] : seconds) {
      const double cpu_s = usual_s * slowness * std::normal_distribution(1.0, 0.005)(random);
      const auto ticks = [&](double s) {
        return s > 0 ? std::poisson_distribution(s / kSampleS)(random) : 0;
      };
      const double off_cpu_s = kSampleS * ticks(cpu_s * load) + (name == "d" ? stall_s : 0);
      const auto wall_ns = static_cast<int64_t>(1e9 * (cpu_s + off_cpu_s));
      const format::FunctionKey function = builder.Function(name, tier);
      if (tier == Tier::kTimed) {
        builder.Sample(builder.Time({main, function}, calls, wall_ns), {main, function}, ticks(cpu_s));
      } else {
        builder.Count(function, calls);
        builder.thread().timings[in_main].self_ns += wall_ns;
        builder.Sample(in_main, {main, function}, ticks(cpu_s));
      }
      builder.thread().record.cpu_ns += static_cast<uint64_t>(1e9 * cpu_s);
    }
    if (nap_s > 0)
      builder.Time({main, builder.Function("nap", Tier::kTimed)}, calls, std::llround(1e9 * nap_s));
    return Merged({builder.file});
  }
};

DiffOptions GateAt(double limit) {
  DiffOptions options;
  options.fail_above = limit;
  return options;
}

Names Failures(const Diff& diff) {
  Names names;
  for (const FunctionChange& function : diff.functions) {
    if (function.fails()) names.push_back(function.name);
  }
  return names;
}

const FunctionChange& Named(const Diff& diff, const std::string& name) {
  return diff.functions.at(std::ranges::find(diff.functions, name, &FunctionChange::name) -
                           diff.functions.begin());
}

class DiffTest : public ::testing::Test {
 protected:
  Diff Gate(const Simulation& before, const Simulation& after) {
    const Profile first = before(random_);
    return Compare(first, after(random_), GateAt(0.05));
  }

  Simulation Drifted(Simulation run) {
    run.slowness = std::uniform_real_distribution(0.7, 1.3)(random_);
    return run;
  }

  std::mt19937 random_{1};
};

TEST_F(DiffTest, OneProgramPassesWhateverTheSpeedLoadTierAndLength) {
  for (int i = 0; i < 200; ++i) {
    Simulation before;
    for (auto& [name, seconds] : before.seconds) seconds *= std::pow(10, i % 5 - 3);
    Simulation after = before;
    for (Simulation* run : {&before, &after}) {
      run->load = random_() % 2 == 0 ? 0 : std::uniform_real_distribution(0.0, 3.0)(random_);
      run->tier = random_() % 2 == 0 ? Tier::kTimed : Tier::kCounted;
    }
    EXPECT_EQ(Failures(Gate(Drifted(before), Drifted(after))), Names{}) << i;
  }
}

TEST_F(DiffTest, OneStallIsNoRegression) {
  const Simulation before{.slowness = 0.5};
  EXPECT_EQ(Failures(Gate(before, {.slowness = 0.5, .stall_s = 0.08})), Names{});
}

TEST_F(DiffTest, FindsATenthMoreWorkUnderDrift) {
  Simulation after;
  after.seconds["b"] *= 1.1;
  for (int i = 0; i < 20; ++i) {
    const Diff diff = Gate(Drifted({}), Drifted(after));
    EXPECT_EQ(Failures(diff), Names{"b"});
    EXPECT_NEAR(Named(diff, "b").self.Change().value(), 0.1, 0.03);
  }
}

TEST_F(DiffTest, SamplesFindATenthOnlyIfThereAreEnough) {
  for (const double length : {0.1, 50.0}) {
    Simulation before{.tier = Tier::kCounted, .load = 1};
    for (auto& [name, seconds] : before.seconds) seconds *= length;
    Simulation after = before;
    after.seconds["b"] *= 1.1;
    EXPECT_EQ(Failures(Gate(Drifted(before), Drifted(after))), length > 1 ? Names{"b"} : Names{});
  }
}

TEST_F(DiffTest, AnEarlyPhaseIsNoRegressionBecauseLaterSamplesAreRarer) {
  const auto run = [](uint64_t late_samples) {
    ProcessBuilder builder;
    const format::FunctionKey main = builder.Function("main", Tier::kTimed);
    const uint64_t ns = (500 * 4 + late_samples * 16) * 1'000'000;
    const uint32_t in_main = builder.Time({main}, 1, static_cast<int64_t>(ns));
    builder.thread().record.cpu_ns = ns;
    builder.Sample(in_main, {main, builder.Function("set_up", Tier::kCounted)}, 500);
    builder.Sample(in_main, {main, builder.Function("solve", Tier::kCounted)}, late_samples, 16);
    return Merged({builder.file});
  };
  const Profile brief = run(30);
  const Profile lengthy = run(4000);
  const Diff diff = Compare(brief, lengthy, GateAt(0.05));
  EXPECT_EQ(Failures(diff), Names{"solve"});
  EXPECT_EQ(Named(diff, "set_up").self.verdict, Verdict::kSame);
}

TEST_F(DiffTest, EstimatesTheMachineAndTakesNoImprovementForARegression) {
  Simulation after{.slowness = 1.25};
  after.seconds["b"] /= 2;
  const Diff diff = Gate({}, after);
  EXPECT_NEAR(diff.machine_factor.value(), 1.25, 0.02);
  EXPECT_EQ(Failures(diff), Names{});
  EXPECT_EQ(diff.functions.front().name, "b");
  EXPECT_EQ(diff.functions.front().self.verdict, Verdict::kLess);
}

TEST_F(DiffTest, SlowdownOfEverythingFailsBeyondTheDrift) {
  EXPECT_EQ(Failures(Gate({}, {.slowness = 3})).size(), 5);
}

TEST_F(DiffTest, FunctionsThatRunOneAfterTheOtherMayEachMeetAnotherSpeed) {
  Simulation after{.calls = 1};
  after.seconds["b"] *= 1.5;
  EXPECT_EQ(Failures(Gate({.calls = 1}, after)), Names{});
  after.seconds["b"] *= 2;
  EXPECT_EQ(Failures(Gate({.calls = 1}, after)), Names{"b"});
}

TEST_F(DiffTest, SleepIsShownButNeitherScaledNorFailed) {
  EXPECT_EQ(Named(Gate({.nap_s = 1}, {.slowness = 0.7, .nap_s = 1}), "nap").self.verdict, Verdict::kSame);
  const Diff diff = Gate({.nap_s = 1}, {.nap_s = 4});
  EXPECT_EQ(Named(diff, "nap").self.verdict, Verdict::kMore);
  EXPECT_FALSE(diff.fails());
}

TEST_F(DiffTest, NewFunctionFailsUnlessItReplacesAnother) {
  Simulation after;
  after.seconds["renamed"] = after.seconds["b"];
  EXPECT_EQ(Failures(Gate({}, after)), Names{"renamed"});
  after.seconds.erase("b");
  EXPECT_EQ(Failures(Gate({}, after)), Names{});
}

Profile WithCalls(const std::vector<std::pair<std::string, uint64_t>>& functions) {
  ProcessBuilder builder;
  builder.Time({builder.Function("main", Tier::kTimed)}, 1, 100 * kMs);
  for (const auto& [name, calls] : functions) {
    builder.Count(name.starts_with("MPI_")
                      ? builder.Function(name, format::Role::kMpi)
                      : builder.Function(name, name == "bound" ? Tier::kSampled : Tier::kCounted),
                  calls);
  }
  return Merged({builder.file});
}

TEST(DiffOfCalls, ClonesAndNamesakesAreMatchedByName) {
  const Diff diff = Compare(WithCalls({{"f.llvm.123", 500}, {"twin", 100}, {"twin", 900}}),
                            WithCalls({{"twin", 1000}, {"f.llvm.98765", 500}}), GateAt(0));
  EXPECT_EQ(diff.functions.size(), 3);
  EXPECT_TRUE(std::ranges::none_of(diff.functions, &FunctionChange::changed));
}

TEST(DiffOfCalls, PollingAndLowerBoundsDoNotFail) {
  const Diff diff =
      Compare(WithCalls({{"MPI_Testany", 1000}, {"MPI_Send", 1000}, {"bound", 1000}}),
              WithCalls({{"MPI_Testany", 9000}, {"MPI_Send", 1100}, {"bound", 9000}}), GateAt(0.05));
  EXPECT_EQ(Failures(diff), Names{"MPI_Send"});
  EXPECT_EQ(Named(diff, "MPI_Testany").calls.verdict, Verdict::kNoise);
  EXPECT_EQ(Named(diff, "bound").calls.verdict, Verdict::kUnknown);
}

TEST(DiffOfCalls, AFewMoreCheapCallsAreShownButPass) {
  const Diff diff = Compare(WithCalls({{"log", 1}}), WithCalls({{"log", 2}}), GateAt(0.05));
  EXPECT_EQ(Named(diff, "log").calls.verdict, Verdict::kMore);
  EXPECT_FALSE(diff.fails());
}

TEST(DiffOfCalls, GateRefusesRunsWithNothingInCommon) {
  ProcessBuilder other;
  other.Time({other.Function("start", Tier::kTimed)}, 1, kMs);
  EXPECT_THROW(Compare(WithCalls({}), Merged({other.file}), GateAt(0.05)), Error);
}

}  // namespace
}  // namespace flip::analysis
