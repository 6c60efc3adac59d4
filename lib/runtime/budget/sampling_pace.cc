#include "runtime/budget/sampling_pace.h"

#include <algorithm>
#include <cmath>

namespace flip::runtime {
namespace {

constexpr double kShortestPeriodNs = 2e6;
constexpr double kLongestPeriodNs = 1e8;
constexpr double kKernelTickNs = 4e6;  // The usual one.
constexpr double kDefaultTarget = 0.03;

double Real(uint64_t number) { return static_cast<double>(number); }

// Targets that set no budget sample as the default does.
double TargetOfSamples(std::optional<double> target) { return target > 0 ? *target : kDefaultTarget; }

double SampleNs(SampleCosts costs) {
  // With cold caches and the unwinding, a sample costs about this many bare signals.
  constexpr double kSignalsPerSample = 5;
  return kSignalsPerSample * Real(costs.delivery_ns) + Real(costs.interrupt_ns);
}

double SufficientPeriodNs(double target, uint64_t samples) {
  constexpr uint64_t kSamplesAtFullRate = 500;
  constexpr uint64_t kSamplesAtMiddleRate = 750;
  constexpr double kMiddlePeriodNs = 8e6;
  constexpr double kLastPeriodNs = 16e6;
  if (samples < kSamplesAtFullRate) return 0;
  const double period_ns =
      samples < kSamplesAtFullRate + kSamplesAtMiddleRate ? kMiddlePeriodNs : kLastPeriodNs;
  // Who allows more overhead gets more samples.
  return period_ns * kDefaultTarget / std::max(target, kDefaultTarget);
}

}  // namespace

uint64_t SamplePeriodNs(std::optional<double> target, SampleCosts costs, uint64_t samples) {
  constexpr double kShareOfTarget = 0.25;
  const double period_ns = std::max(target ? SufficientPeriodNs(*target, samples) : 0,
                                    SampleNs(costs) / (kShareOfTarget * TargetOfSamples(target)));
  return static_cast<uint64_t>(std::clamp(period_ns, kShortestPeriodNs, kLongestPeriodNs));
}

bool IsInStepWithTick(const Activity& activity) {
  constexpr double kDeviations = 3;
  const double cpu_ns = Real(activity.cpu_ns);
  // The last term is for ticks that are longer than usual, and for the time of interrupts.
  return std::abs(Real(activity.ticked_ns) - cpu_ns) >
         kDeviations * std::sqrt(cpu_ns * kKernelTickNs) + cpu_ns / 20;
}

double SwitchingShare(SampleCosts costs, uint64_t period_ns, const Activity& activity) {
  constexpr double kSignalsPerSwitch = 0.4;
  // The event's timer is set and cancelled, which reaches the hardware if it is due before the next tick.
  constexpr double kInterruptsPerSetting = 0.15;
  const double switch_ns =
      kSignalsPerSwitch * Real(costs.delivery_ns) +
      kInterruptsPerSetting * Real(costs.interrupt_ns) * std::min(kKernelTickNs / Real(period_ns), 1.0);
  return switch_ns * Real(activity.switches) / Real(activity.cpu_ns + 1);
}

EventPlan PlanEvent(std::optional<double> target, SampleCosts costs, const Progress& progress,
                    const Activity& activity) {
  constexpr double kShareOfTarget = 0.1;
  const double allowed = kShareOfTarget * TargetOfSamples(target);
  const auto switching = [&](double period_ns) {
    return SwitchingShare(costs, static_cast<uint64_t>(period_ns), activity);
  };
  if (progress.is_in_step) {
    // It follows a clock, so what counts is its wall time.
    const uint64_t period_ns = SamplePeriodNs(target, costs, progress.samples);
    const double busy = Real(activity.cpu_ns) / Real(activity.wall_ns + 1);
    return {.period_ns = switching(Real(period_ns)) * busy <= 2 * allowed ? period_ns : 0};
  }

  // The tick goes on beside it, so all of this comes on top.
  const double event_ns = SampleNs(costs);
  const double wanted_ns = Real(SamplePeriodNs(target, {.delivery_ns = costs.delivery_ns}, progress.samples));
  const double as_tick_ns = std::max(wanted_ns, kKernelTickNs);
  if (const double left = allowed - switching(as_tick_ns); event_ns <= left * as_tick_ns * 5 / 4)
    return {.period_ns = static_cast<uint64_t>(std::max(wanted_ns, event_ns / left))};

  const double audit_ns = std::min(event_ns / (allowed / 2), kLongestPeriodNs);
  if (switching(audit_ns) > allowed) return {};
  // The first audits come sooner, so that a program that is in step from the start has few biased samples.
  constexpr double kAuditsPerDoubling = 8;
  constexpr double kMostSpeedUp = 4;  // More audits than ticks would tell no more.
  const double early_ns = std::max(Real(progress.cpu_ns) / kAuditsPerDoubling, audit_ns / kMostSpeedUp);
  return {.period_ns = static_cast<uint64_t>(std::min(early_ns, audit_ns)), .audits = true};
}

double SamplingAllowanceNs(std::optional<double> target, uint64_t cpu_ns) {
  constexpr double kOpeningNs = 5e6;
  constexpr double kShareWithoutTarget = 0.02;
  const double share = target > 0 ? *target / 2 : kShareWithoutTarget;
  return kOpeningNs + share * Real(cpu_ns);
}

}  // namespace flip::runtime
