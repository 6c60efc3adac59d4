#include "runtime/budget/sampling_pace.h"

#include <algorithm>

namespace flip::runtime {
namespace {

constexpr double kShortestPeriodNs = 2e6;
constexpr double kLongestPeriodNs = 1e8;

double AffordablePeriodNs(double target, uint64_t tick_delivery_ns) {
  // With cold caches and the unwinding, a sample costs about this many bare ticks.
  constexpr double kTicksPerSample = 5;
  constexpr double kShareOfTarget = 0.3;
  return kTicksPerSample * static_cast<double>(tick_delivery_ns) / (kShareOfTarget * target);
}

double SufficientPeriodNs(double target, uint64_t ticks) {
  constexpr uint64_t kTicksAtFullRate = 500;
  constexpr uint64_t kTicksAtMiddleRate = 750;
  constexpr double kMiddlePeriodNs = 8e6;
  constexpr double kLastPeriodNs = 16e6;
  // Who allows more overhead than this gets more samples.
  constexpr double kLowTarget = 0.03;
  if (ticks < kTicksAtFullRate) return 0;
  const double period_ns = ticks < kTicksAtFullRate + kTicksAtMiddleRate ? kMiddlePeriodNs : kLastPeriodNs;
  return period_ns * kLowTarget / std::max(target, kLowTarget);
}

}  // namespace

uint64_t TickPeriodNs(std::optional<double> target, uint64_t tick_delivery_ns, uint64_t ticks) {
  double period_ns = target ? SufficientPeriodNs(*target, ticks) : 0;
  if (target && *target > 0) period_ns = std::max(period_ns, AffordablePeriodNs(*target, tick_delivery_ns));
  return static_cast<uint64_t>(std::clamp(period_ns, kShortestPeriodNs, kLongestPeriodNs));
}

double SamplingAllowanceNs(std::optional<double> target, uint64_t cpu_ns) {
  constexpr double kOpeningNs = 5e6;
  constexpr double kShareWithoutTarget = 0.02;
  const double share = target && *target > 0 ? *target / 2 : kShareWithoutTarget;
  return kOpeningNs + share * static_cast<double>(cpu_ns);
}

}  // namespace flip::runtime
