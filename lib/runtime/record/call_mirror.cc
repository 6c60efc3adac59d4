#include "runtime/record/call_mirror.h"

#include <sys/mman.h>

namespace flip::runtime {
namespace {

// A label moves up the stack when the code that began it returns.
bool IsSame(const Recorder::Frame& old, const Recorder::Frame& frame) {
  if (!old.is_label()) return old.sp == frame.sp && old.timing == frame.timing;
  return frame.is_label() && old.timing->node == frame.timing->node &&
         old.timing->function == frame.timing->function;
}

}  // namespace

size_t CallMirror::Match(std::span<const Recorder::Frame> frames, const Recorder::Changes& changes) {
  size_t kept = size_;
  while (kept > 0 && calls_[kept - 1].depth > changes.untouched) --kept;
  const size_t old_frames = std::min<size_t>(frames.size(), changes.first_new);
  for (uint32_t i = kept > 0 ? calls_[kept - 1].depth : 0; i < old_frames; ++i) {
    size_t found = kept;
    for (; found < size_ && (calls_[found].dropped || !IsSame(calls_[found].frame, frames[i])); ++found) {
      const Call& call = calls_[found];
      if (!call.dropped && (!changes.has_dropped || call.frame.is_label())) return kept;
    }
    if (found == size_) break;
    for (; kept <= found; ++kept) {
      calls_[kept].depth = i + 1;
      calls_[kept].dropped = kept < found;
    }
  }
  return kept;
}

void CallMirror::Silence() {
  for (Call& call : std::span(calls_, size_)) call.recorded = false;
}

bool CallMirror::Grow() {
  constexpr size_t kFirstCapacity = 1024;
  const BlockedSignals blocked;
  const size_t capacity = std::max(2 * capacity_, kFirstCapacity);
  void* moved = calls_ == nullptr ? ReserveArray<Call>(capacity)
                                  : GrowPages(calls_, capacity_ * sizeof(Call), capacity * sizeof(Call));
  if (moved == nullptr) return false;
  calls_ = static_cast<Call*>(moved);
  capacity_ = capacity;
  return true;
}

}  // namespace flip::runtime
