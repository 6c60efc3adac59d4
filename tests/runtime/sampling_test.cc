#include <gtest/gtest.h>

#include <random>

#include "runtime/budget/counting_cost.h"
#include "runtime/budget/sample_weights.h"
#include "runtime/budget/sampling_pace.h"
#include "runtime/budget/step_test.h"

namespace flip::runtime {
namespace {

constexpr uint64_t kMs = 1'000'000;
constexpr uint64_t kTickNs = 4 * kMs;
constexpr SampleCosts kBareMetal{.delivery_ns = 1200, .interrupt_ns = 1500};
constexpr SampleCosts kVirtual{.delivery_ns = 2500, .interrupt_ns = 27'000};
constexpr Activity kComputing{.wall_ns = 1000 * kMs, .cpu_ns = 1000 * kMs, .switches = 10};

struct Split {
  double user_ns = 0;
  double kernel_ns = 0;
  double unfound_ns = 0;
};

// Samples ten seconds of a thread that is in the kernel at the times that `in_kernel` says.
Split Sampled(auto in_kernel) {
  constexpr SampleWeights::Event kEvent{.period_ns = 5'270'000};
  constexpr uint64_t kStepNs = 10'000;
  SampleWeights weights;
  Split split;
  for (uint64_t ns = kStepNs; ns <= 10'000 * kMs; ns += kStepNs) {
    if (ns % kEvent.period_ns == 0 && !in_kernel(ns))
      split.user_ns += static_cast<double>(weights.AtEvent(ns, kEvent));
    if (ns % kTickNs == 0) split.kernel_ns += static_cast<double>(weights.AtTick(ns, kEvent, in_kernel(ns)));
  }
  split.unfound_ns = static_cast<double>(weights.unfound_ns());
  return split;
}

TEST(SampleWeights, GiveTheKernelItsShare) {
  const Split split = Sampled([](uint64_t ns) { return ns % 7'130'000 < 2'139'000; });
  EXPECT_NEAR(split.user_ns, 7e9, 0.1e9);
  EXPECT_NEAR(split.kernel_ns, 3e9, 0.1e9);
  EXPECT_EQ(split.unfound_ns, 0);
}

TEST(SampleWeights, DoNotBelieveATickThatAlwaysHitsTheKernel) {
  const Split split = Sampled([](uint64_t ns) { return ns % kTickNs < kMs; });
  EXPECT_NEAR(split.user_ns, 7.5e9, 0.1e9);
  EXPECT_NEAR(split.kernel_ns, 2.5e9, 0.3e9);
}

TEST(SampleWeights, OwnUpToKernelTimeThatTheTickNeverHits) {
  const Split split = Sampled([](uint64_t ns) { return ns % kTickNs >= 3 * kMs; });
  EXPECT_EQ(split.kernel_ns, 0);
  EXPECT_NEAR(split.unfound_ns, 2.5e9, 0.3e9);
}

TEST(SampleWeights, GiveALongSystemCallAllItsTime) {
  constexpr SampleWeights::Event kEvent{.period_ns = 5 * kMs};
  SampleWeights weights;
  EXPECT_EQ(weights.AtEvent(5 * kMs, kEvent), 5 * kMs);
  EXPECT_NEAR(weights.AtTick(2000 * kMs, kEvent, true), 2e9, 0.01e9);
  EXPECT_EQ(weights.AtEvent(2000 * kMs, kEvent), 5 * kMs);
  EXPECT_EQ(weights.AtEvent(2000 * kMs + 9000, kEvent), 0) << "it had queued up";
}

// The number of audits until the test objects, or 0. A tick finds the first of two functions by that chance.
int AuditsUntilObjection(double chance_of_tick, int ticks_per_audit, uint32_t seed) {
  std::mt19937 random(seed);
  const auto place = [&](double chance) {
    return std::bernoulli_distribution(chance)(random) ? StepTest::Place{1, 1} : StepTest::Place{2, 2};
  };
  StepTest test;
  for (int audits = 1; audits <= 200; ++audits) {
    for (int i = 0; i < ticks_per_audit; ++i) test.AddTick(place(chance_of_tick), 1.0 / ticks_per_audit);
    if (test.AddAudit(place(0.5))) return audits;
  }
  return 0;
}

TEST(StepTest, ObjectsToBiasSoonAndToChanceHardlyEver) {
  int false_alarms = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    for (const int ticks_per_audit : {2, 10}) {
      const int audits = AuditsUntilObjection(0.01, ticks_per_audit, seed);
      EXPECT_TRUE(audits > 0 && audits < 50) << audits;
      false_alarms += AuditsUntilObjection(0.5, ticks_per_audit, seed) > 0 ? 1 : 0;
    }
  }
  EXPECT_LE(false_alarms, 2);
}

TEST(EventPlan, SamplesWhereThatIsCheapAndOtherwiseAudits) {
  constexpr Progress kEarly{.cpu_ns = 1000 * kMs, .samples = 250};
  const auto samples = [](EventPlan plan) { return plan.period_ns > 0 && !plan.audits; };
  EXPECT_TRUE(samples(PlanEvent(0.03, kBareMetal, kEarly, kComputing)));
  const EventPlan audit = PlanEvent(0.03, kVirtual, kEarly, kComputing);
  EXPECT_TRUE(audit.audits);
  EXPECT_GT(audit.period_ns, 20 * kMs);
  EXPECT_TRUE(samples(PlanEvent(0.25, kVirtual, kEarly, kComputing)));
  EXPECT_TRUE(samples(PlanEvent(0.03, kVirtual, {.cpu_ns = 20'000 * kMs, .samples = 2000}, kComputing)));
  EXPECT_TRUE(samples(PlanEvent(0.03, kVirtual, {.is_in_step = true}, kComputing)));
}

TEST(EventPlan, SparesAThreadThatSwitchesOftenUnlessItKeepsABeat) {
  constexpr Activity kPingPong{.wall_ns = 1000 * kMs, .cpu_ns = 500 * kMs, .switches = 200'000};
  constexpr Activity kKilohertz{.wall_ns = 1000 * kMs, .cpu_ns = 100 * kMs, .switches = 1000};
  EXPECT_EQ(PlanEvent(0.03, kVirtual, {}, kPingPong).period_ns, 0);
  EXPECT_EQ(PlanEvent(0.03, kVirtual, {.is_in_step = true}, kPingPong).period_ns, 0);
  EXPECT_EQ(PlanEvent(0.03, kVirtual, {}, kKilohertz).period_ns, 0);
  EXPECT_GT(PlanEvent(0.03, kVirtual, {.is_in_step = true}, kKilohertz).period_ns, 0);
}

TEST(SamplingPace, KnowsAThreadThatTheTickAvoidsOrAlwaysHits) {
  EXPECT_FALSE(IsInStepWithTick({.cpu_ns = 400 * kMs, .ticked_ns = 340 * kMs}));
  EXPECT_TRUE(IsInStepWithTick({.cpu_ns = 50 * kMs, .ticked_ns = 0}));
  EXPECT_TRUE(IsInStepWithTick({.cpu_ns = 50 * kMs, .ticked_ns = 200 * kMs}));
}

TEST(CountingCost, HasTheWaitsThatSamplesShowUpToOneForEachCall) {
  constexpr CountingCost kCost{.apart_ns = 0.1, .chained_ns = 2, .call_ns = 1};
  EXPECT_DOUBLE_EQ(kCost.Ns(1000, 0), 100);
  EXPECT_DOUBLE_EQ(kCost.Ns(1000, 1000), 550);
  EXPECT_DOUBLE_EQ(kCost.Ns(1000, 1e9), 1000);
  EXPECT_DOUBLE_EQ((CountingCost{.apart_ns = 0.1, .chained_ns = 1, .call_ns = 2}.Ns(1000, 1000)), 100);
}

}  // namespace
}  // namespace flip::runtime
