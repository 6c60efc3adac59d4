#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "base/settings.h"
#include "runtime/budget/counting_cost.h"
#include "runtime/budget/policy.h"
#include "runtime/control/patcher.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// Applies the budget and the policy to the running program.
//
// It has no thread of its own. Each thread runs it in its tick handler: at every sample, and whenever its
// credit of timed calls runs out. So a function that turns hot is noticed after a bounded cost, however the
// threads are scheduled.
class Controller {
 public:
  // Calibrates. Signals must be blocked. Throws Error.
  Controller(const Settings& settings, Patcher& patcher);

  [[nodiscard]] std::optional<double> target() const;  // Empty if unlimited.
  [[nodiscard]] Tier initial_tier() const { return target_ == 0.0 && plans_ ? Tier::kCounted : Tier::kTimed; }
  [[nodiscard]] uint64_t tick_period_ns(uint64_t samples = 0) const;  // After so many of them.
  // Its interrupt is 0 until the Pacer has measured it.
  [[nodiscard]] SampleCosts event_costs() const { return {tick_delivery_ns_, interrupt_ns_}; }
  void set_interrupt_ns(uint64_t ns) { interrupt_ns_ = ns; }
  [[nodiscard]] CallCosts costs() const { return {timed_ns_, counted_ns_, label_extra_ns_}; }

  // False while deep or foreign stacks have made the thread's samples too dear.
  [[nodiscard]] bool CanAffordSample(const ThreadState& thread, uint64_t cpu_ns) const;

  // The most time that a sample at `now` can stand for: none of it was spent paused.
  [[nodiscard]] uint64_t LongestSampleNs(const ThreadState& thread, uint64_t now, double ns_per_cycle) const;

  // Has the functions in [first, end) timed before all others, as far as the target allows.
  void PreferTiming(FunctionId first, FunctionId end) {
    first_preferred_ = first;
    end_of_preferred_ = end;
  }

  // For a service that chooses tiers itself, before sleds are live. Every function then starts timed, and
  // each thread has a tick after at most `max_credit` timed calls.
  void StopPlanning(uint32_t max_credit);
  // The functions that the thread has called in this window, and whose tier is open. Under the patcher's
  // mutex.
  std::span<Candidate> FindCandidates(ThreadState& thread, bool start_new_window);

  // For Steering, under the patcher's mutex.
  void SetTarget(std::optional<double> target);
  void RestartBudgets() { ++edition_; }
  void NoteSwitchingOn();

  // Call on `thread` in its tick handler, with its recorder acquired.
  void Checkpoint(ThreadState& thread, uint64_t cpu_ns, double ns_per_cycle);

  // The estimated cost of the thread's calls so far. From any thread.
  [[nodiscard]] uint64_t CallsNs(const ThreadState& thread) const;
  // The same for their increments, which no tier but `off` saves.
  [[nodiscard]] uint64_t CountingNs(ThreadState& thread) const;

 private:
  Budget::Step UpdateBudget(ThreadState& thread, uint64_t cpu_ns, double ns_per_cycle);
  double PayForCounting(ThreadState& thread, uint64_t cpu_ns, double target) const;
  void FollowSwitch(ThreadState& thread) const;
  void Plan(ThreadState& thread, Budget::Step step);
  [[nodiscard]] bool IsPreferred(FunctionId id) const {
    return id >= first_preferred_ && id < end_of_preferred_;
  }
  void StopTimingIdleFunctions(ThreadState& thread);
  void Recalibrate();

  std::atomic<double> target_ = 0;      // Negative if unlimited.
  std::atomic<uint32_t> edition_ = 0;   // Of the threads' budgets.
  std::atomic<uint64_t> on_since_ = 0;  // In cycles; 0 if it was never paused.
  bool plans_ = true;
  uint32_t max_credit_ = Recorder::kMaxCredit;
  std::atomic<FunctionId> first_preferred_ = 0;
  std::atomic<FunctionId> end_of_preferred_ = 0;
  Patcher& patcher_;
  uint64_t tick_delivery_ns_ = 0;
  std::atomic<uint64_t> interrupt_ns_ = 0;
  CountingCost counting_;
  std::atomic<double> timed_ns_ = 0;
  std::atomic<double> counted_ns_ = 0;
  std::atomic<double> label_extra_ns_ = 0;

  // Under the patcher's mutex.
  ThreadState* scratch_;
  Candidate* candidates_;
};

}  // namespace flip::runtime
