#include "runtime/record/tallies.h"

#include <bit>

#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/record/recording.h"

namespace flip::runtime {

Tallies::Tally* Tallies::Find(uint64_t index, bool adds) {
  constexpr uint64_t kLeastTallies = 1 << 16;
  const unsigned chunk = std::bit_width(index / kLeastTallies);
  const uint64_t first = chunk == 0 ? 0 : kLeastTallies << (chunk - 1);
  if (adds && chunks_[chunk] == nullptr) chunks_[chunk] = ReserveArray<Tally>(std::max(first, kLeastTallies));
  Tally* tallies = chunks_[chunk];
  return tallies != nullptr ? &tallies[index - first] : nullptr;
}

int64_t Tallies::RecordedPart(uint64_t index, int64_t whole, bool follows_switches) {
  const bool adds = are_resetting && whole != 0;
  Tally* tally = Find(index, adds);
  if (adds && tally == nullptr)
    WarnLater({"no memory for a reset, so some figures still cover the time before it; raise `ulimit -v`"});
  if (are_resetting && tally != nullptr) *tally = {0, whole};
  const int64_t kept = tally != nullptr ? tally->kept : 0;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (follows_switches && !IsRecording()) return kept;
  return kept + whole - (tally != nullptr ? tally->at_start : 0);
}

bool Tallies::NoteSwitch(uint64_t index, int64_t whole, bool starts) {
  Tally* tally = Find(index, true);
  if (tally == nullptr) return false;
  if (!starts) tally->kept += whole - tally->at_start;
  tally->at_start = whole;
  return true;
}

}  // namespace flip::runtime
