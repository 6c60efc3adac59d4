#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "format/record_sink.h"

namespace flip::runtime {

// What the controller has done over time, in a fixed number of intervals: when they are used up, neighbours
// are joined. Pure. It is given totals: records of the one interval from the start of the process until now.
class History {
 public:
  // The wall time at which the next totals are due.
  [[nodiscard]] uint64_t due_ns() const { return (size_ > 0 ? totals_[size_ - 1].wall_ns : 0) + period_ns_; }
  void Add(const format::IntervalRecord& totals);

  void Write(const format::IntervalRecord& latest_totals, format::RecordSink& sink) const;

 private:
  static constexpr uint64_t kFirstPeriodNs = 50'000'000;

  std::array<format::IntervalRecord, format::kMaxIntervals> totals_;
  size_t size_ = 0;
  uint64_t period_ns_ = kFirstPeriodNs;
};

}  // namespace flip::runtime
