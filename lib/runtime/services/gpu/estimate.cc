#include "runtime/services/gpu/estimate.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace flip::runtime::gpu {

void Estimate::Add(uint64_t ns, uint32_t launches, double weight, uint32_t burst) {
  if (std::exchange(burst_, burst) != burst)
    earlier_ = earlier_.With(std::exchange(burst_time_, 0), std::exchange(burst_launches_, 0));
  burst_time_ += weight * static_cast<double>(ns);
  burst_launches_ += weight * launches;

  const Sums all = earlier_.With(burst_time_, burst_launches_);
  if (all.n == 0) return;
  const double mean = mean_ns_ = all.t / all.n;
  const double freedom = all.n * all.n / all.nn - 1;
  constexpr double kLeastFreedom = 0.5;
  if (freedom < kLeastFreedom) {
    mean_error_ns_ = mean;
    return;
  }
  const double squares = std::max(all.tt - 2 * mean * all.tn + mean * mean * all.nn, 0.0);
  const double student = 2 + 4 / freedom;  // Few bursts tell their spread poorly.
  mean_error_ns_ = student * std::sqrt(squares * (1 + 1 / freedom)) / all.n;
}

// The untimed launches also scatter around their true mean.
double Estimate::ErrorNs(uint64_t untimed, uint64_t timed) const {
  const auto count = static_cast<double>(untimed);
  if (mean_error_ns_ == mean_ns_) return mean_ns_ * count;
  return mean_error_ns_ * std::sqrt(count * (count + static_cast<double>(timed)));
}

}  // namespace flip::runtime::gpu
