// Tells a change of time from sampling error, from other programs' load and from the machine's drift.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/diff/diff.h"
#include "analysis/diff/matching.h"

namespace flip::analysis {

class NoiseModel {
 public:
  NoiseModel(const Profile& before, const Profile& after, const Matching& matching, double drift);

  // `times` are of that function of the matching, or of a path that ends in it.
  [[nodiscard]] TimeChange Judge(const BeforeAndAfter<ObservedTime>& times, uint32_t function) const;

  // Whether the time goes to waiting, which depends on other processes and devices more than on the code.
  [[nodiscard]] bool IsWaiting(const BeforeAndAfter<ObservedTime>& times, uint32_t function) const;

  [[nodiscard]] std::optional<double> machine_factor() const { return machine_factor_; }

 private:
  struct Run {
    double sample_ns = 0;      // The CPU time that one sample stands for on average.
    double off_cpu_ns = 0;     // How long functions that compute were kept from the CPU.
    double off_cpu_share = 0;  // Of their time.
  };

  // CPU time in both runs, by the clock or by samples, whichever is more precise.
  struct Work {
    BeforeAndAfter<double> ns{};
    BeforeAndAfter<double> variance{};
    BeforeAndAfter<double> stall_ns{};  // What one long wait for the CPU may have added.
  };

  // A function whose time in both runs tells how the machine's speed changed. `ratio` is a logarithm.
  struct Witness {
    uint32_t function = 0;
    double ratio = 0;
    double variance = 0;
    double ns = 0;
  };

  struct Speed {
    double factor = 1;
    double variance = 0;  // Relative.
  };

  static Run Survey(const Profile& profile, const Matching& matching, size_t run);
  [[nodiscard]] Work WorkOf(const BeforeAndAfter<ObservedTime>& times) const;
  [[nodiscard]] std::optional<Witness> AsWitness(uint32_t function) const;
  [[nodiscard]] std::optional<Speed> SpeedFrom(std::vector<Witness> witnesses) const;
  void EstimateSpeeds();

  const Matching& matching_;
  double widest_factor_;  // Between the machine at its slowest and at its fastest.
  BeforeAndAfter<Run> runs_;
  std::vector<std::optional<Speed>> speeds_;  // By function: what the others of its loop show.
  std::optional<double> machine_factor_;
};

}  // namespace flip::analysis
