#include "runtime/budget/history.h"

#include <algorithm>

namespace flip::runtime {
namespace {

using format::IntervalRecord;

// The totals are read while threads run, and estimates may fall.
IntervalRecord Between(const IntervalRecord& from, IntervalRecord to) {
  for (uint64_t IntervalRecord::* sum :
       {&IntervalRecord::wall_ns, &IntervalRecord::recording_ns, &IntervalRecord::program_ns,
        &IntervalRecord::flip_ns, &IntervalRecord::promotions, &IntervalRecord::demotions}) {
    to.*sum -= std::min(to.*sum, from.*sum);
  }
  to.recording_ns = std::min(to.recording_ns, to.wall_ns);
  return to;
}

}  // namespace

void History::Add(const IntervalRecord& totals) {
  totals_[size_++] = totals;
  if (size_ < totals_.size()) return;
  size_ /= 2;
  for (size_t i = 0; i < size_; ++i) totals_[i] = totals_[2 * i + 1];
  period_ns_ *= 2;
}

void History::Write(const IntervalRecord& latest_totals, format::RecordSink& sink) const {
  std::span<const IntervalRecord> earlier = std::span(totals_).first(size_);
  // A sliver at the end would be all noise.
  if (!earlier.empty() && latest_totals.wall_ns < earlier.back().wall_ns + period_ns_ / 4)
    earlier = earlier.first(earlier.size() - 1);
  IntervalRecord from{};
  for (const IntervalRecord& to : earlier) {
    sink.Add(Between(from, to));
    from = to;
  }
  sink.Add(Between(from, latest_totals));
}

}  // namespace flip::runtime
