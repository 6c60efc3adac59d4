#include "analysis/run/merge/tick_bias.h"

#include <gtest/gtest.h>

namespace flip::analysis {
namespace {

constexpr uint64_t kMs = 1'000'000;

// For a second it calls two functions equally often, whose timed calls took 55 ns each.
format::Thread ThreadWithSamples(uint64_t in_first, uint64_t in_second) {
  constexpr auto kFirst = static_cast<format::FunctionKey>(0x100);
  constexpr auto kSecond = static_cast<format::FunctionKey>(0x200);
  format::Thread thread;
  thread.record.cpu_ns = 1000 * kMs;
  thread.nodes = {{format::FunctionKey::kRoot, 0, 0}, {kFirst, 0, 0}, {kSecond, 0, 0}};
  thread.timings = {{0, 0, 0, 1000 * kMs}, {1, 0, 1000, 55'000}, {2, 0, 1000, 55'000}};
  thread.counts = {{kFirst, 10'001'000}, {kSecond, 10'001'000}};
  for (const auto& [node, samples] : {std::pair(1U, in_first), std::pair(2U, in_second)})
    thread.samples.push_back({0, node, samples, samples * 4 * kMs, samples * 4 * kMs, 0});
  return thread;
}

TEST(TickBias, CountsShowWhatTheTickAloneHasMissed) {
  EXPECT_DOUBLE_EQ(InStepNs(ThreadWithSamples(3, 247)), 1000 * kMs);
  EXPECT_EQ(InStepNs(ThreadWithSamples(10, 240)), 0);
}

TEST(TickBias, SlowFirstCallsRaiseNoAlarm) {
  format::Thread thread = ThreadWithSamples(3, 247);
  thread.timings[1].self_ns = thread.timings[2].self_ns = 155'000;
  EXPECT_EQ(InStepNs(thread), 0);
}

TEST(TickBias, EventsAreBelievedBeforeCountsOnceTheyHaveCheckedEnough) {
  format::Thread thread = ThreadWithSamples(3, 247);
  thread.pace = {.counting_ns = 0, .checked_ns = 900 * kMs, .in_step_ns = 70 * kMs};
  EXPECT_DOUBLE_EQ(InStepNs(thread), 1000 * kMs);
  thread.record.cpu_ns = 3000 * kMs;
  thread.pace = {.counting_ns = 0, .checked_ns = 2900 * kMs, .in_step_ns = 70 * kMs};
  EXPECT_DOUBLE_EQ(InStepNs(thread), 70 * kMs);
}

}  // namespace
}  // namespace flip::analysis
