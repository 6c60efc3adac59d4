#include "runtime/services/gpu/timeline.h"

#include <algorithm>

namespace flip::runtime::gpu {

Timeline::Added Timeline::Add(uint64_t begin, uint64_t end, double weight) {
  constexpr size_t kMaxPieces = size_t{1} << 17;
  Added added;
  auto next = pieces_.empty() || pieces_.back().end <= begin
                  ? pieces_.end()
                  : std::ranges::upper_bound(pieces_, begin, {}, &Piece::end);
  for (; begin < end; ++next) {
    if (next == pieces_.end() || begin < next->begin) {
      const uint64_t until = next == pieces_.end() ? end : std::min(end, next->begin);
      added.new_time += until - begin;
      next = pieces_.insert(next, {begin, until, weight});
    } else {
      added.weighted_overlap +=
          static_cast<double>(std::min(end, next->end) - begin) * std::max(weight, next->weight);
    }
    begin = next->end;
  }
  while (pieces_.size() > kMaxPieces) pieces_.pop_front();
  return added;
}

bool Timeline::Covers(uint64_t time) const {
  const auto next = std::ranges::upper_bound(pieces_, time, {}, &Piece::end);
  return next != pieces_.end() && next->begin <= time;
}

}  // namespace flip::runtime::gpu
