#pragma once

#include <cstdint>
#include <optional>

namespace flip::papi {

// Turns the readings of an energy counter that wraps into a total that only grows. It must be read at least
// once between two wraps, which takes minutes.
class EnergyMeter {
 public:
  // The counter runs from 0 to `range`, in units of `microjoules_per_count`. A range of 0 never wraps.
  EnergyMeter(double microjoules_per_count, uint64_t range)
      : microjoules_per_count_(microjoules_per_count), range_(range) {}

  void Advance(uint64_t reading, uint64_t now_ns) {
    if (last_) {
      const uint64_t step = reading - *last_ + (reading < *last_ ? range_ : 0);
      // PAPI's powercap component reports a counter that has not moved yet by its absolute value. The step
      // from there is no wrap.
      const double plausible = kMaxMicrojoulesPerNs * static_cast<double>(now_ns - last_ns_ + kSlackNs);
      if (static_cast<double>(step) * microjoules_per_count_ <= plausible) counts_ += step;
    }
    last_ = reading;
    last_ns_ = now_ns;
  }

  [[nodiscard]] uint64_t microjoules() const {
    return static_cast<uint64_t>(static_cast<double>(counts_) * microjoules_per_count_);
  }

 private:
  static constexpr double kMaxMicrojoulesPerNs = 10;  // 10 kW.
  static constexpr uint64_t kSlackNs = 100'000'000;

  double microjoules_per_count_;
  uint64_t range_;
  std::optional<uint64_t> last_;
  uint64_t last_ns_ = 0;
  uint64_t counts_ = 0;
};

}  // namespace flip::papi
