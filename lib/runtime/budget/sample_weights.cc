#include "runtime/budget/sample_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace flip::runtime {
namespace {

uint64_t Since(uint64_t earlier, uint64_t now) { return now - std::min(now, earlier); }

}  // namespace

uint64_t SampleWeights::PassSilentPeriods(uint64_t cpu_ns, Event event) {
  if (const uint64_t before_ns = Since(weighed_until_ns_, event.opened_cpu_ns); before_ns > 0) {
    rest_ns_ = std::min(before_ns, event.period_ns);
    weighed_until_ns_ = event.opened_cpu_ns;
  }
  // A period counts as silent once it is overdue by half.
  const uint64_t periods = Since(weighed_until_ns_ + event.period_ns / 2, cpu_ns) / event.period_ns;
  weighed_until_ns_ += periods * event.period_ns;
  kernel_ns_ += periods * event.period_ns;
  return Since(weighed_until_ns_, cpu_ns);
}

uint64_t SampleWeights::AtEvent(uint64_t cpu_ns, Event event) {
  if (event.period_ns == 0) return 0;
  const uint64_t period_ns = PassSilentPeriods(cpu_ns, event);
  if (period_ns < event.period_ns / 4) return 0;  // It has queued up behind another.
  weighed_until_ns_ = cpu_ns;
  unfound_ns_ = std::max(unfound_ns_, Since(found_ns_ + ChanceNs(event), kernel_ns_));
  return period_ns + std::exchange(rest_ns_, 0);
}

uint64_t SampleWeights::AtTickAlone(uint64_t cpu_ns) {
  constexpr uint64_t kLongestTickNs = 10'000'000;
  constexpr uint64_t kGapsInMean = 16;
  const bool is_first = weighed_until_ns_ < thread_began_ns_;
  const uint64_t gap_ns = Since(std::exchange(weighed_until_ns_, cpu_ns), cpu_ns);
  if (!is_first || Since(thread_began_ns_, cpu_ns) > kLongestTickNs) return gap_ns;
  // How many short threads have passed between two ticks is chance, which would only add to the error.
  mean_gap_ns_ = mean_gap_ns_ == 0 ? gap_ns : (mean_gap_ns_ * (kGapsInMean - 1) + gap_ns) / kGapsInMean;
  return mean_gap_ns_;
}

uint64_t SampleWeights::AtTick(uint64_t cpu_ns, Event event, bool in_kernel) {
  const uint64_t since_tick_ns = Since(std::exchange(last_tick_ns_, cpu_ns), cpu_ns);
  if (event.period_ns == 0) return AtTickAlone(cpu_ns);
  PassSilentPeriods(cpu_ns, event);
  if (!in_kernel) return 0;
  // Ticks may be in step with the program, so the event has the last word on their sum.
  const uint64_t chance_ns = ChanceNs(event);
  const uint64_t weight_ns = std::clamp(since_tick_ns, Since(found_ns_ + chance_ns, kernel_ns_),
                                        Since(found_ns_, kernel_ns_ + chance_ns));
  found_ns_ += weight_ns;
  return weight_ns;
}

uint64_t SampleWeights::ChanceNs(Event event) const {
  constexpr double kDeviations = 2;
  const auto period_ns = static_cast<double>(event.period_ns);
  return static_cast<uint64_t>(kDeviations *
                               std::sqrt((static_cast<double>(kernel_ns_) + period_ns) * period_ns));
}

}  // namespace flip::runtime
