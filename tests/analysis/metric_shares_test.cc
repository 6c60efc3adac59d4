// Shares the metrics of model threads out, whose truth is known.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analysis/run/merge/merger.h"
#include "format/process_builder.h"

namespace flip::analysis {
namespace {

using format::Tier;
using testing::kMs;
using testing::ProcessBuilder;

struct MeteredProcess : ProcessBuilder {
  explicit MeteredProcess(double period) {
    file.metrics.push_back({.record = {}, .name = "events", .unit = "", .reason = ""});
    NoteSampling(period);
  }

  void NoteSampling(double period) {
    thread().metric_sampling = {{0, format::MetricSource::kEvents, period}};
  }
  void Value(uint32_t timing, int64_t value) { thread().metric_values.push_back({timing, 0, value}); }
  void Hit(uint32_t timing, const Path& path, double samples) {
    const double period = thread().metric_sampling[0].period;
    const uint32_t node = Node(path);
    thread().metric_samples.push_back({timing, node, 0, 0, samples * period, samples * period * period});
  }

  [[nodiscard]] MetricValues CountsOf(const std::string& symbol) const {
    Merger merger;
    merger.Add(file, std::nullopt);
    const Profile profile = std::move(merger).Finish();
    const auto function = std::ranges::find(profile.functions, symbol, &Function::symbol);
    return profile.metrics.functions.at(function - profile.functions.begin());
  }
};

TEST(MetricShares, TheErrorCoversTheTruthNineteenTimesInTwentyAndIsNoWider) {
  constexpr int kRounds = 300;
  std::mt19937 random(1);
  int covered = 0;
  for (int round = 0; round < kRounds; ++round) {
    MeteredProcess process(100);
    const auto main = process.Function("main", Tier::kTimed);
    const auto hot = process.Function("hot", Tier::kCounted);
    const uint32_t timing = process.Time({main}, 1, 100 * kMs);
    const int hits = std::binomial_distribution(1000, 0.3)(random);
    process.Value(timing, 100'000);
    process.Hit(timing, {main, hot}, hits);
    process.Hit(timing, {main}, 1000 - hits);
    const Count count = process.CountsOf("hot").self[0];
    covered += std::abs(count.value - 30'000) <= count.error ? 1 : 0;
    EXPECT_LT(count.error, 1.1 * 2 * 100 * std::sqrt(1000 * 0.3 * 0.7));
  }
  EXPECT_GE(covered, 0.93 * kRounds);
}

TEST(MetricShares, ManyCallsThatCountLessThanAPeriodWidenTheError) {
  MeteredProcess process(100);
  const auto hot = process.Function("hot", Tier::kCounted);
  for (int i = 0; i < 200; ++i) {
    const auto caller = process.Function("caller" + std::to_string(i), Tier::kTimed);
    const uint32_t timing = process.Time({caller}, 1, kMs);
    process.Value(timing, 25);
    if (i % 4 == 0) process.Hit(timing, {caller, hot}, 1);
  }
  const Count count = process.CountsOf("hot").self[0];
  EXPECT_LE(std::abs(count.value - 200 * 25), count.error);
}

TEST(MetricShares, WhatCannotBeSampledGoesByTimeAndMayBeAnywhere) {
  MeteredProcess process(0);
  const auto main = process.Function("main", Tier::kTimed);
  const auto hot = process.Function("hot", Tier::kCounted);
  const uint32_t timing = process.Time({main}, 1, 400 * kMs);
  process.Value(timing, 1000);
  process.Sample(timing, {main, hot}, 25);
  process.Sample(timing, {main}, 75);
  EXPECT_EQ(process.CountsOf("hot").self[0], (Count{250, 750}));
  const MetricValues of_main = process.CountsOf("main");
  EXPECT_EQ(of_main.total[0], (Count{1000, 0}));
  EXPECT_EQ(of_main.total_basis, MetricBasis::kMeasured);
  EXPECT_EQ(of_main.self_basis, MetricBasis::kEstimated);
}

TEST(MetricShares, ATotalWithAWorkersSamplesIsNotMeasured) {
  MeteredProcess process(100);
  const auto main = process.Function("main", Tier::kTimed);
  const auto body = process.Function("body", Tier::kCounted);
  process.Value(process.Time({main}, 1, kMs), 50);
  process.AddThread();
  process.NoteSampling(100);
  process.Value(0, 1000);
  process.Hit(0, {main, body}, 10);
  const MetricValues counts = process.CountsOf("main");
  EXPECT_EQ(counts.total[0].value, 1050);
  EXPECT_EQ(counts.total_basis, MetricBasis::kEstimated);
}

TEST(MetricShares, AMultiplexedTotalHasTheErrorOfItsTurns) {
  MeteredProcess process(100);
  process.file.metrics[0].record.state = format::MetricState::kMultiplexed;
  const uint32_t timing = process.Time({process.Function("main", Tier::kTimed)}, 1, kMs);
  process.Value(timing, 1000);
  process.thread().metric_variances.push_back({timing, 0, 400});
  EXPECT_EQ(process.CountsOf("main").total[0], (Count{1000, 40}));
}

}  // namespace
}  // namespace flip::analysis
