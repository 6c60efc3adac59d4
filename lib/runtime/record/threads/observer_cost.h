#pragma once

#include <cstdint>

namespace flip::runtime {

// What observers cost one thread. Only that thread uses it, at any sled.
//
// Their steps are timed on the recorder's clock, which runs on while the thread waits for a core. That is no
// cost of theirs, so a long step is checked against the thread's CPU time. A step that blocks counts in full.
class ObserverCost {
 public:
  static constexpr uint64_t kRateCycles = uint64_t{1} << 16;
  // The length of kRateCycles, for all threads: code at sleds cannot use floating point.
  static void SetClockRate(uint64_t ns);

  // Call it before a step that may be long.
  void BeginStep(uint64_t now) {
    if (now - anchor_.cycle > kAnchorCycles) anchor_ = ReadClocks();
  }
  // Returns the step's cost in nanoseconds.
  uint64_t EndStep(uint64_t begin, uint64_t end, bool recurs);
  void NoteCall();

  // Of late. 0 without an observer.
  [[nodiscard]] uint64_t ns_per_call() const { return recent_ns_ / (recent_calls_ + 1); }

  // True once after each fraction of a millisecond, since a credit of calls says little about their cost.
  bool TakeCheckpointAlarm();
  void ForgetThread() { anchor_ = {}; }

 private:
  static constexpr uint64_t kAnchorCycles = 4'000'000;

  struct Clocks {
    uint64_t cycle = 0;
    uint64_t cpu_ns = 0;
    long voluntary_switches = 0;
  };

  static Clocks ReadClocks();
  uint64_t CostOfLongStep(uint64_t begin, uint64_t elapsed_ns);

  Clocks anchor_;
  uint64_t recent_ns_ = 0;
  uint64_t recent_calls_ = 0;
  uint64_t last_long_ns_ = 0;
  uint64_t ns_since_alarm_ = 0;
};

}  // namespace flip::runtime
