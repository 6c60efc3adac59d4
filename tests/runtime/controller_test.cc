// Drives the controller with made-up calls and CPU time, over an engine that changes no code.

#include "runtime/control/controller.h"

#include <gtest/gtest.h>

#include <memory>
#include <mutex>
#include <optional>

#include "runtime/control/calibration.h"

namespace flip::runtime {

constexpr double kTimedNs = 50;

// These take the place of calibration.cc.
CallCosts MeasureCallCosts(Engine& /*engine*/, ThreadState& /*scratch*/) { return {kTimedNs, 0}; }
CountingCost MeasureCountingCost(const Engine& /*engine*/, ThreadState& /*scratch*/) { return {}; }
uint64_t MeasureTickDeliveryNs(ThreadState& /*scratch*/) { return 1000; }

namespace {

using enum format::Tier;

constexpr FunctionId kHot = kFirstSledFunction;
constexpr FunctionId kRare = kHot + 1;
constexpr FunctionId kIdle = kHot + 2;
constexpr uint64_t kMs = 1'000'000;

// Gives the three functions a fresh start, in a module that exists only in the registry.
void ResetFunctions() {
  static const Module* const module = [] {
    ReserveFunctions(3);
    auto* added = new Module;
    added->sleds.functions = {{.address = 1}, {.address = 2}, {.address = 3}};
    added->loaded = true;
    added->patched = true;
    AddModule(*added);
    AddFunctions(*added);
    return added;
  }();
  for (Function& function : FunctionsOf(*module)) {
    function.tier = function.highest_tier = kTimed;
    function.counted_until_ns = function.samples = function.tier_changes = function.demotions = 0;
  }
}

class OrdersTest : public testing::Test {
 protected:
  void SetUp() override {
    ResetFunctions();
    orders_.emplace();
  }

  Orders& orders() { return orders_.value(); }

 private:
  std::optional<Orders> orders_;
};

TEST_F(OrdersTest, APauseOutranksAPinWhichOutranksTheFilterWhichOutranksTheController) {
  EXPECT_EQ(orders().TierOf(kHot), kTimed);
  orders().Choose(kHot, kCounted);
  EXPECT_EQ(orders().TierOf(kHot), kCounted);
  orders().Exclude(kHot, true);
  EXPECT_EQ(orders().TierOf(kHot), kOff);
  orders().Pin(kHot, kTimed);
  EXPECT_EQ(orders().TierOf(kHot), kTimed);
  orders().set_on(false);
  EXPECT_EQ(orders().TierOf(kHot), kOff);
  EXPECT_EQ(orders().TierOfNewFunctions(), kOff);
  EXPECT_EQ(orders().TierOf(kBarrierLabel), kCounted);

  orders().set_on(true);
  EXPECT_EQ(orders().TierOf(kHot), kTimed);
  orders().Pin(kHot, std::nullopt);
  EXPECT_EQ(orders().TierOf(kHot), kOff);
  orders().Exclude(kHot, false);
  EXPECT_EQ(orders().TierOf(kHot), kCounted);
  orders().ForgetChoices();
  EXPECT_EQ(orders().TierOf(kHot), kTimed);
}

TEST_F(OrdersTest, NoOrderRaisesAFunctionAboveWhatItsEngineCanDo) {
  Functions()[kHot].highest_tier = kCounted;
  orders().Pin(kHot, kTimed);
  EXPECT_EQ(orders().TierOf(kHot), kCounted);
}

TEST_F(OrdersTest, ARepeatedOrderCountsOnce) {
  for (const Tier tier : {kTimed, kOff}) {
    orders().Pin(kHot, tier);
    orders().Exclude(kRare, true);
  }
  EXPECT_EQ(orders().pins(), 1);
  EXPECT_EQ(orders().exclusions(), 1);
  for (const FunctionId function : {kHot, kRare}) {
    orders().Pin(function, std::nullopt);
    orders().Exclude(function, false);
  }
  EXPECT_EQ(orders().pins(), 0);
  EXPECT_EQ(orders().exclusions(), 0);
}

TEST_F(OrdersTest, RemembersWhichFunctionsWentUncountedForAWhile) {
  orders().Pin(kHot, kOff);
  orders().Pin(kHot, kTimed);
  orders().Exclude(kRare, true);
  orders().Exclude(kRare, false);
  orders().Pin(kIdle, kCounted);
  orders().Pin(kIdle, std::nullopt);
  EXPECT_TRUE(orders().HasMissedCalls(kHot));
  EXPECT_TRUE(orders().HasMissedCalls(kRare));
  EXPECT_FALSE(orders().HasMissedCalls(kIdle));
  orders().ForgetMissedCalls();
  EXPECT_FALSE(orders().HasMissedCalls(kHot));
}

struct IdleEngine : Engine {
  [[nodiscard]] std::string_view name() const override { return "idle"; }
  [[nodiscard]] bool counts_for_free() const override { return true; }
  void Install(Module& /*module*/) override {}
  void Uninstall(Module& /*module*/) override {}
  [[nodiscard]] bool IsInstalled(const Module& /*module*/) const override { return true; }
  bool Repatch(const Module& /*module*/, std::span<const FunctionId> /*functions*/) override { return works; }
  void RunProbe(Tier /*tier*/, unsigned /*calls*/) override {}

  bool works = true;
};

// One thread of a program, under a target of 3%.
struct Program {
  static constexpr AddressRange kStack{0x1000, 0x100000};

  static Settings ThreePercent() {
    Settings settings;
    settings.target = 0.03;
    return settings;
  }

  Program() {
    thread.recorder.BeginThread(kStack, 0);
    Tick();
  }

  void Tick() {
    controller.Checkpoint(thread, cpu_ns, 1);
    next_tick_ns = cpu_ns + 4 * kMs;
  }

  void Call(FunctionId function, uint64_t calls, uint64_t ns_each) {
    for (; calls > 0; --calls) {
      ++thread.calls()[function];
      cpu_ns += ns_each;
      if (Functions()[function].tier == kTimed) {
        thread.recorder.Enter(function, kStack.end - 64, nullptr, cpu_ns);
        thread.recorder.Exit(kStack.end - 64, cpu_ns);
        cpu_ns += static_cast<uint64_t>(kTimedNs);
      }
      if (thread.recorder.out_of_credit() || cpu_ns >= next_tick_ns) Tick();
    }
  }

  // Timing it would add half to its time.
  void Flood() { Call(kHot, 200'000, 100); }

  void SetTarget(std::optional<double> target) {
    controller.SetTarget(target);
    patcher.FollowOrders(Patcher::Cause::kOrder);
  }

  Patcher patcher{std::make_unique<IdleEngine>()};
  Controller controller{ThreePercent(), patcher};
  ThreadState& thread = *NewScratchState();
  uint64_t cpu_ns = 0;
  uint64_t next_tick_ns = 0;
};

class ControllerTest : public testing::Test {
 protected:
  ControllerTest() { ResetFunctions(); }

  static Tier TierOf(FunctionId function) { return Functions()[function].tier; }
};

TEST_F(ControllerTest, DemotesAFloodAfterABoundedCostAndKeepsARareFunctionTimed) {
  Program program;
  program.Call(kRare, 10, 10 * kMs);
  program.Flood();
  EXPECT_EQ(TierOf(kHot), kCounted);
  EXPECT_EQ(TierOf(kRare), kTimed);
  EXPECT_LT(program.controller.CallsNs(program.thread), 0.03 * program.cpu_ns);
  EXPECT_EQ(program.controller.CallsNs(program.thread), kTimedNs * program.thread.recorder.timed_calls());
}

TEST_F(ControllerTest, LeavesAPinnedFunctionAlone) {
  Program program;
  program.patcher.orders().Pin(kHot, kTimed);
  program.Flood();
  EXPECT_EQ(program.thread.recorder.timed_calls(), program.thread.calls()[kHot]);
}

TEST_F(ControllerTest, NeverWaitsForThePatcherAndPlansOnceItIsFree) {
  Program program;
  {
    const std::lock_guard lock(program.patcher.mutex());
    program.Flood();
  }
  EXPECT_EQ(TierOf(kHot), kTimed);
  program.Flood();
  EXPECT_EQ(TierOf(kHot), kCounted);
}

TEST_F(ControllerTest, TiersStayAsTheCodeIsIfItCannotBeChanged) {
  Program program;
  static_cast<IdleEngine&>(program.patcher.engine()).works = false;
  program.Flood();
  EXPECT_EQ(TierOf(kHot), kTimed);
  EXPECT_EQ(program.patcher.demotions(), 0);
}

TEST_F(ControllerTest, ATargetOfZeroCountsEverythingAndNoTargetTimesEverything) {
  Program program;
  program.Flood();
  program.SetTarget(std::nullopt);
  program.Flood();
  EXPECT_EQ(TierOf(kHot), kTimed);
  program.SetTarget(0);
  program.Call(kRare, 100, 10 * kMs);
  for (const FunctionId function : {kHot, kRare, kIdle}) EXPECT_EQ(TierOf(function), kCounted);
}

TEST_F(ControllerTest, WhatWasSpentWithoutATargetIsNoDebtUnderTheNextOne) {
  Program program;
  program.SetTarget(std::nullopt);
  program.Flood();
  program.SetTarget(0.03);
  program.Call(kRare, 100, kMs);
  EXPECT_EQ(program.patcher.demotions(), 0);
}

TEST_F(ControllerTest, SamplesStopWhileTheyAreTooDearOrRecordingIsPaused) {
  Program program;
  program.thread.spending.sampling_ns = 50 * kMs;
  EXPECT_FALSE(program.controller.CanAffordSample(program.thread, 1000 * kMs));
  EXPECT_TRUE(program.controller.CanAffordSample(program.thread, 10'000 * kMs));
  program.patcher.orders().set_on(false);
  EXPECT_FALSE(program.controller.CanAffordSample(program.thread, 10'000 * kMs));
}

}  // namespace
}  // namespace flip::runtime
