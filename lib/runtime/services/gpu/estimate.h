#pragma once

#include <cstdint>

namespace flip::runtime::gpu {

// The mean time of a site's untimed launches, from its timed ones. Those of one burst are alike, so the error
// comes from the spread between bursts. One writer at a time; a snapshot may read meanwhile.
class Estimate {
 public:
  // A launch may come in several parts, of which only the first has any `launches`.
  void Add(uint64_t ns, uint32_t launches, double weight, uint32_t burst);

  [[nodiscard]] double mean_ns() const { return mean_ns_; }
  // Two standard deviations of the time of `untimed` launches. With only one burst it is all of that time.
  [[nodiscard]] double ErrorNs(uint64_t untimed, uint64_t timed) const;

 private:
  // Over bursts, of their weighted time (t) and their weighted launches (n).
  struct Sums {
    double t = 0;
    double n = 0;
    double tt = 0;
    double tn = 0;
    double nn = 0;

    [[nodiscard]] Sums With(double time, double launches) const {
      return {t + time, n + launches, tt + time * time, tn + time * launches, nn + launches * launches};
    }
  };

  Sums earlier_;
  uint32_t burst_ = 0;
  double burst_time_ = 0;
  double burst_launches_ = 0;
  double mean_ns_ = 0;
  double mean_error_ns_ = 0;
};

}  // namespace flip::runtime::gpu
