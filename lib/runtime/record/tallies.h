#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <type_traits>

namespace flip::runtime {

// Leaves out of running sums what they gained before a reset, or while recording was paused or stopped.
//
// Whoever adds to a sum takes no part, so none of these patches code or wakes a thread: FLIP notes where each
// sum stands, and snapshots subtract. The owner numbers its sums, below 2^31 and without wide holes. All
// zeros is the initial state. It uses no lock, heap or libc; control/recording_switch.h admits one writer at
// a time.
class Tallies {
 public:
  // While it is set, each sum that a snapshot asks about starts again from 0.
  static inline constinit bool are_resetting = false;

  // For a snapshot. A sum that `follows_switches` is one that NoteSwitch() is told of.
  template <typename Number>
  Number Recorded(uint64_t index, Number whole, bool follows_switches = false) {
    const int64_t part = RecordedPart(index, static_cast<int64_t>(whole), follows_switches);
    return static_cast<Number>(std::is_signed_v<Number> ? part : std::max<int64_t>(part, 0));
  }

  // Call it after `recording` is cleared and before it is set. Returns false if there is no memory.
  [[nodiscard]] bool NoteSwitch(uint64_t index, int64_t whole, bool starts);

 private:
  struct Tally {
    int64_t kept;      // Up to the latest stop.
    int64_t at_start;  // The whole sum at the latest start or reset.
  };

  int64_t RecordedPart(uint64_t index, int64_t whole, bool follows_switches);
  Tally* Find(uint64_t index, bool adds);

  // Each after the first doubles the capacity, so that tallies never move.
  std::array<std::atomic<Tally*>, 16> chunks_{};
};

}  // namespace flip::runtime
