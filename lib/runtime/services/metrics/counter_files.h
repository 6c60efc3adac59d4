#pragma once

#include <array>
#include <cstdint>

#include "runtime/services/metrics/metrics.h"

namespace flip::runtime {

// The descriptors of one thread's kernel counters. The program may close them and use their numbers for its
// own files, so each is checked against its counter's id before use. Safe at any sled.
class CounterFiles {
 public:
  // Starts counting for the calling thread. Signals must be blocked. Returns 0 or the negated error number.
  long Open();
  void Close();
  // Stops or starts them, as `metrics.paused` says. From any thread.
  void FollowPause() const;
  [[nodiscard]] bool is_open() const { return count_ > 0; }

  // Fills in the groups' words. Returns false if a counter is gone.
  bool Read(Reading& reading) const;

  [[nodiscard]] long descriptor(uint32_t counter) const { return files_[counter].descriptor; }
  // MetricPlan::kMaxCounters if there is none.
  [[nodiscard]] uint32_t CounterWithId(uint64_t id) const;
  // The counter's next sample comes after a whole new period. Its group counts nothing meanwhile.
  void SetPeriod(const MetricPlan::Group& group, uint32_t counter, uint64_t period) const;

 private:
  struct File {
    long descriptor;
    uint64_t id;

    [[nodiscard]] bool IsOurs() const;
  };

  long Add(const MetricPlan::CounterAttributes& attributes, long leader, long lowest_descriptor);

  uint32_t count_ = 0;
  std::array<File, MetricPlan::kMaxCounters> files_{};
};

}  // namespace flip::runtime
