// How many events lie between two samples of a counter. Pure.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace flip::runtime {

// What one counter may have.
struct SampleAllowance {
  uint64_t so_far;    // At least 1.
  uint64_t per_tick;  // Likewise. More would not fit into the ring.
  uint64_t least_period;
};

class SamplingPeriod {
 public:
  SamplingPeriod() = default;
  explicit SamplingPeriod(uint64_t first) : period_(first) {}

  [[nodiscard]] uint64_t period() const { return period_; }

  // At each tick, with the counter's count. Returns whether the period has changed. A change forgets the
  // events since the latest sample, so it is rare.
  bool Follow(uint64_t count, const SampleAllowance& allowance, uint64_t noise) {
    constexpr uint64_t kSamplesOfOnePeriod = 256;
    peak_ = std::max(peak_, count - std::min(count, std::exchange(at_tick_, count)));
    const uint64_t wanted =
        std::max({allowance.least_period, count / allowance.so_far, peak_ / allowance.per_tick});
    if (wanted < 2 * period_ && 4 * wanted > period_ && count < at_change_ + kSamplesOfOnePeriod * period_)
      return false;
    at_change_ = count;
    period_ = wanted + noise % (wanted / 4 + 1);
    while (HasSmallFactor(period_)) ++period_;
    return true;
  }

 private:
  // Such a period would find the same step of a loop again and again.
  static bool HasSmallFactor(uint64_t number) {
    constexpr uint64_t kSmall = 64;
    for (uint64_t factor = 2; factor < std::min(number, kSmall); ++factor) {
      if (number % factor == 0) return true;
    }
    return false;
  }

  uint64_t period_ = 0;
  uint64_t at_tick_ = 0;
  uint64_t at_change_ = 0;
  uint64_t peak_ = 0;  // The most events between two ticks.
};

}  // namespace flip::runtime
