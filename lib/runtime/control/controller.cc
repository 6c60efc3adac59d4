#include "runtime/control/controller.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "runtime/budget/sampling_pace.h"
#include "runtime/control/calibration.h"
#include "runtime/control/next_calls.h"
#include "runtime/control/recording_switch.h"
#include "runtime/os/clock.h"
#include "runtime/record/threads/observer.h"

namespace flip::runtime {
namespace {

// The cost of a call drifts with the clock rate and with the load on a sibling core.
constexpr uint64_t kCalibrationPeriodNs = 100'000'000;
constexpr double kCalibrationWeight = 0.25;

// What observers add to each timed call.
double ObserverNs(const ThreadState& thread) {
  return static_cast<double>(thread.observed.cost.ns_per_call());
}

double CallsIn(std::span<const Candidate> candidates) {
  return std::transform_reduce(
      candidates.begin(), candidates.end(), 0.0, std::plus(),
      [](const Candidate& candidate) { return static_cast<double>(candidate.window_calls); });
}

void StartWindow(ThreadState& thread) {
  const size_t functions = Functions().size();
  for (FunctionId id = 0; id < functions; ++id) {
    if (thread.calls()[id] != 0) thread.calls_at_review()[id] = thread.calls()[id];
  }
}

}  // namespace

Controller::Controller(const Settings& settings, Patcher& patcher)
    : target_(settings.target.value_or(-1)),
      patcher_(patcher),
      scratch_(NewScratchState()),
      candidates_(ReserveArray<Candidate>(FunctionCapacity())) {
  if (scratch_ == nullptr || candidates_ == nullptr) throw Error(kOutOfMemory);
  tick_delivery_ns_ = MeasureTickDeliveryNs(*scratch_);
  counting_ = MeasureCountingCost(patcher_.engine(), *scratch_);
  const CallCosts costs = MeasureCallCosts(patcher_.engine(), *scratch_);
  timed_ns_ = costs.timed_ns;
  counted_ns_ = costs.counted_ns;
  label_extra_ns_ = costs.label_extra_ns;
  patcher_.orders().set_first_tier(initial_tier());
}

std::optional<double> Controller::target() const {
  const double target = target_;
  return target < 0 ? std::nullopt : std::optional(target);
}

void Controller::SetTarget(std::optional<double> target) {
  target_ = target.value_or(-1);
  RestartBudgets();
  // A budget takes the tiers from where they are.
  if (target.value_or(0) == 0) patcher_.orders().ForgetChoices();
  patcher_.orders().set_first_tier(initial_tier());
}

void Controller::StopPlanning(uint32_t max_credit) {
  plans_ = false;
  max_credit_ = max_credit;
  patcher_.orders().set_first_tier(initial_tier());
}

void Controller::NoteSwitchingOn() { on_since_ = Cycles(); }

uint64_t Controller::tick_period_ns(uint64_t samples) const {
  return SamplePeriodNs(target(), {.delivery_ns = tick_delivery_ns_}, samples);
}

bool Controller::CanAffordSample(const ThreadState& thread, uint64_t cpu_ns) const {
  // What was spent under an earlier, higher target is no debt.
  const double forgiven_ns = thread.control.budget ? thread.control.budget->fixed_ns_at_opening() : 0;
  return patcher_.orders().on() && static_cast<double>(thread.spending.sampling_ns) <=
                                       forgiven_ns + SamplingAllowanceNs(target(), cpu_ns);
}

uint64_t Controller::LongestSampleNs(const ThreadState& thread, uint64_t now, double ns_per_cycle) const {
  const uint64_t on_since = on_since_;
  if (on_since == 0) return UINT64_MAX;
  // Stretches shorter than a tick are sampled only now and then, and that sample stands for all of them.
  return std::max(CyclesToNs(now - std::min(now, on_since), ns_per_cycle), 2 * thread.timer.period_ns());
}

uint64_t Controller::CallsNs(const ThreadState& thread) const {
  // Signed, since another thread may read the two sides at different moments.
  const auto unpaid = [](uint64_t calls, uint64_t paid) {
    return static_cast<double>(std::max<int64_t>(static_cast<int64_t>(calls - paid), 0));
  };
  const double unpaid_ns =
      unpaid(thread.recorder.timed_calls(), thread.control.paid_timed_calls) * timed_ns_ +
      unpaid(thread.recorder.charged_counted_calls(), thread.control.paid_counted_calls) * counted_ns_ +
      static_cast<double>(thread.labels.unpaid()) * label_extra_ns_;
  return thread.spending.calls_ns + static_cast<uint64_t>(unpaid_ns);
}

uint64_t Controller::CountingNs(ThreadState& thread) const {
  const uint64_t calls =
      std::reduce(thread.calls() + kFirstSledFunction, thread.calls() + Functions().size());
  return static_cast<uint64_t>(
      counting_.Ns(static_cast<double>(calls), static_cast<double>(thread.spending.stalled_ns)));
}

void Controller::Checkpoint(ThreadState& thread, uint64_t cpu_ns, double ns_per_cycle) {
  Recorder& recorder = thread.recorder;
  ControlState& control = thread.control;
  Spending& spending = thread.spending;
  const uint64_t calls_ns = CallsNs(thread);
  const bool has_paid_for_calls = calls_ns > spending.calls_ns;
  spending.calls_ns = calls_ns;
  control.paid_timed_calls = recorder.timed_calls();
  control.paid_counted_calls = recorder.charged_counted_calls();
  thread.labels.NotePaid();

  const Budget::Step step = UpdateBudget(thread, cpu_ns, ns_per_cycle);
  const bool calibration_due =
      has_paid_for_calls && cpu_ns > control.calibration_cpu_ns + kCalibrationPeriodNs;

  if (step != Budget::Step::kNone || calibration_due) {
    if (const std::unique_lock lock(patcher_.mutex(), std::try_to_lock); lock) {
      if (step != Budget::Step::kNone && control.budget->edition() == edition_) Plan(thread, step);
      if (calibration_due) {
        Recalibrate();
        control.calibration_cpu_ns = cpu_ns;
      }
    } else if (step == Budget::Step::kCutBack) {
      // The holder may be waiting for this core, and running on would only deepen the debt.
      Syscall(SYS_sched_yield);
    }
  }

  if (const uint64_t losses = patcher_.timing_losses(); losses != control.seen_demotions) {
    control.seen_demotions = losses;
    thread.labels.LeaveFinishedTeam(Cycles());
    recorder.DropUntimedFrames(Cycles());
  }
  // Half of a call's cost lies after each of its two clock readings.
  const auto half_in_cycles = [&](double ns) { return static_cast<uint64_t>((ns / ns_per_cycle + 1) / 2); };
  recorder.SetEventCycles(half_in_cycles(timed_ns_));
  thread.labels.SetExtraEventCycles(half_in_cycles(label_extra_ns_));
  recorder.Grant(control.budget ? control.budget->Credit(timed_ns_ + ObserverNs(thread), max_credit_)
                                : max_credit_);
  FollowSwitch(thread);
}

Budget::Step Controller::UpdateBudget(ThreadState& thread, uint64_t cpu_ns, double ns_per_cycle) {
  ControlState& control = thread.control;
  const Spending& spending = thread.spending;
  const uint32_t edition = edition_;  // Before the target, which changes first.
  const double target = target_;
  if (target <= 0 || !plans_) control.budget.reset();
  if (target <= 0 || !plans_ || !patcher_.orders().on()) return Budget::Step::kNone;

  cpu_ns = UnpausedCpuNs(thread, cpu_ns);
  const Usage usage{.cpu_ns = static_cast<double>(cpu_ns),
                    .calls_ns = static_cast<double>(spending.calls_ns),
                    .growth_ns = static_cast<double>(spending.growth_cycles) * ns_per_cycle,
                    .fixed_ns = PayForCounting(thread, cpu_ns, target) +
                                static_cast<double>(spending.control_ns + spending.sampling_ns +
                                                    spending.switching_ns + spending.loading_ns),
                    .loading_ns = static_cast<double>(spending.loading_ns),
                    .timed_calls = thread.recorder.timed_calls()};
  if (!control.budget || control.budget->edition() != edition) {
    const bool starts_afresh = edition != 0;
    control.budget.emplace(target, starts_afresh ? usage : Usage{}, edition);
    if (starts_afresh) StartWindow(thread);
  }
  return control.budget->Update(usage);
}

// Returns what the thread has paid for counting calls so far. Only samples and reviews tell that cost, so it
// is paid at its mean rate. No tier makes it cheaper, so the rate is capped: a debt could never be paid off.
double Controller::PayForCounting(ThreadState& thread, uint64_t cpu_ns, double target) const {
  constexpr double kMaxShareOfTarget = 0.5;
  ControlState& control = thread.control;
  const uint64_t window_ns =
      cpu_ns - std::min(cpu_ns, std::exchange(control.counting_paid_until_cpu_ns, cpu_ns));
  const auto share = [&](uint64_t ns) { return static_cast<double>(ns) / static_cast<double>(cpu_ns + 1); };
  const double rate = share(thread.spending.counted_labels_ns) +
                      counting_.Ns(control.calls_per_ns, share(thread.spending.stalled_ns));
  return control.paid_counting_ns +=
         std::min(rate, kMaxShareOfTarget * target) * static_cast<double>(window_ns);
}

void Controller::FollowSwitch(ThreadState& thread) const {
  if (patcher_.orders().on()) return;
  thread.timer.Stop();
  // Whoever has just switched on may have started the very timer that was stopped here.
  if (patcher_.orders().on()) thread.timer.Start(thread.tid, tick_period_ns());
}

void Controller::Plan(ThreadState& thread, Budget::Step step) {
  ControlState& control = thread.control;
  const bool is_review = step == Budget::Step::kReview;
  const uint64_t begin_cpu_ns = OwnCpuNs();
  const uint64_t now_ns = MonotonicNs();
  constexpr uint64_t kLongestWindowNs =
      1'000'000'000;  // A thread that was blocked must not hold tiers for long.
  const uint64_t window_ns =
      control.review_time_ns == 0 ? 0 : std::min(now_ns - control.review_time_ns, kLongestWindowNs);
  if (is_review) control.review_time_ns = now_ns;

  const std::span<Candidate> candidates = FindCandidates(thread, is_review);
  if (is_review) control.calls_per_ns = CallsIn(candidates) / control.budget->WindowNs();
  CallCosts call_costs = costs();
  call_costs.timed_ns += ObserverNs(thread);
  ChooseTiers(candidates, control.budget->AllowanceFor(step), call_costs,
              {.now_ns = now_ns, .window_ns = window_ns});
  std::ranges::sort(candidates, {}, &Candidate::id);
  for (const Candidate& candidate : candidates) {
    Function& function = Functions()[candidate.id];
    function.counted_until_ns = candidate.counted_until_ns;
    function.demotions = candidate.demotions;
    patcher_.Add(candidate.id, candidate.tier);
  }
  control.budget->NotePlan(step, static_cast<double>(OwnCpuNs() - begin_cpu_ns));
  const uint64_t demotions = patcher_.demotions();
  patcher_.Apply();
  // A pinned function may be what overdraws the account, and searching again and again would only add to
  // that.
  if (!is_review && patcher_.orders().pins() > 0 && patcher_.demotions() == demotions)
    control.budget->StopCuttingBackUntilReview();
  if (control.budget->TakeDeepDebtAlarm()) StopTimingIdleFunctions(thread);
}

std::span<Candidate> Controller::FindCandidates(ThreadState& thread, bool start_new_window) {
  const std::span<const Function> functions = Functions();
  const uint64_t* calls = thread.calls();
  uint64_t* calls_at_review = thread.calls_at_review();
  const bool wants_only_time = !IsMetered() && !IsObserved();
  size_t count = 0;
  for (FunctionId id = 0; id < functions.size(); ++id) {
    // The first test keeps the pages of functions that never ran untouched.
    if (calls[id] == 0 || calls[id] == calls_at_review[id]) continue;
    const Function& function = functions[id];
    if ((function.tier == Tier::kTimed || function.tier == Tier::kCounted) &&
        HighestTier(id) == Tier::kTimed && !patcher_.orders().IsPinned(id)) {
      candidates_[count++] = {.window_calls = calls[id] - calls_at_review[id],
                              .total_calls = calls[id],
                              .sampled_ns = (function.samples + uint64_t{1}) * kSampleUnitNs,
                              .id = id,
                              .counted_until_ns = function.counted_until_ns,
                              .tier = function.tier,
                              .demotions = function.demotions,
                              .preferred = IsPreferred(id),
                              .wants_only_time = wants_only_time && id >= kFirstSledFunction,
                              .is_label = id < kFirstSledFunction,
                              .has_own_time = function.was_innermost};
    }
    if (start_new_window) calls_at_review[id] = calls[id];
  }
  return {candidates_, count};
}

// Demotes the timed functions that this thread has not called of late, before they can turn hot one by one.
// A review may promote them again. Those that samples have found are likely to be running still, and stay.
// So do those that they are about to call.
void Controller::StopTimingIdleFunctions(ThreadState& thread) {
  const NextCalls next_calls(thread);
  const std::span<const Function> functions = Functions();
  for (FunctionId id = kFirstSledFunction; id < functions.size(); ++id) {
    if (functions[id].tier == Tier::kTimed && functions[id].samples == 0 && !IsPreferred(id) &&
        thread.calls()[id] == thread.calls_at_review()[id] && !next_calls.Contains(id)) {
      patcher_.Add(id, Tier::kCounted);
    }
  }
  patcher_.Apply();
}

void Controller::Recalibrate() {
  const CallCosts costs = MeasureCallCosts(patcher_.engine(), *scratch_);
  timed_ns_ = timed_ns_ + kCalibrationWeight * (costs.timed_ns - timed_ns_);
  counted_ns_ = counted_ns_ + kCalibrationWeight * (costs.counted_ns - counted_ns_);
  label_extra_ns_ = label_extra_ns_ + kCalibrationWeight * (costs.label_extra_ns - label_extra_ns_);
}

}  // namespace flip::runtime
