#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "runtime/services/gpu/interface.h"

namespace flip::runtime::gpu {

// Chooses which of a device's launches are timed. Pure: it knows the time only from its caller.
//
// While the account has a surplus, all are. Otherwise short bursts are, at random distances. Those are
// counted in launches and not in time, so that a launch after a pause is no likelier to be chosen than
// another.
class Pace {
 public:
  // How much a site wants its next launch timed, whatever the bursts do.
  enum class Wish { kNone, kIfAffordable, kFirst };

  struct Choice {
    double weight;   // The untimed launches that this one stands for.
    uint32_t burst;  // Launches that were chosen together have the same.
    uint64_t cost_ns;
  };

  explicit Pace(const Costs& costs) : costs_(costs) {}

  // Passes over a launch that no site wishes for, unless Choose() must be asked. `records` is how many it
  // would give. It needs no lock: a race only blurs a distance that is random anyway.
  bool Skip(uint32_t records, uint64_t now_ns) {
    const int64_t gap = gap_left_.load(std::memory_order_relaxed);
    if (gap <= 0 || now_ns >= surplus_at_ns_.load(std::memory_order_relaxed)) return false;
    gap_left_.store(gap - records, std::memory_order_relaxed);
    return true;
  }

  // One caller at a time. Without a target every launch is timed.
  std::optional<Choice> Choose(Wish wish, uint32_t records, uint64_t now_ns, std::optional<double> target);

 private:
  [[nodiscard]] double BurstNs() const;
  void Earn(uint64_t now_ns, double rate);
  void BeginGap(uint64_t now_ns, double rate);
  Choice Pay(double weight, uint32_t records, bool is_alone);

  Costs costs_;
  std::atomic<int64_t> gap_left_ = 0;
  std::atomic<uint64_t> surplus_at_ns_ = 0;
  std::optional<double> balance_ns_;
  uint64_t earned_until_ns_ = 0;
  bool has_surplus_ = true;
  int64_t burst_left_ = 0;
  double burst_weight_ = 0;
  uint32_t bursts_ = 0;
  uint32_t latest_sampled_burst_ = 0;
  // Since the latest gap began.
  uint64_t cycle_begin_ns_ = 0;
  uint64_t cycle_records_ = 0;
  uint64_t random_ = 0;
};

}  // namespace flip::runtime::gpu
