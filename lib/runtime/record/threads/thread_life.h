#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace flip::runtime {

struct ThreadState;

// For how long a state has had a thread, which the kernel forgets when each one ends. Usable at sleds.
class ThreadLife {
 public:
  // The sums over the state's threads so far.
  struct Reading {
    uint64_t threads = 0;
    uint64_t blockers = 0;  // Those that have ended, and were ever blocked.
    bool is_alive = false;
    uint64_t cycles = 0;
    uint64_t cpu_ns = 0;
    // Of the latest thread.
    uint64_t cycles_at_begin = 0;
    uint64_t cpu_ns_at_begin = 0;
    uint64_t starting_cycles = 0;  // From when it was asked for.
  };

  // From any thread. Empty just while a thread begins or ends.
  static std::optional<Reading> Read(const ThreadState& thread);

  void Announce(uint64_t now) { announced_cycle_ = now; }
  // On the thread itself.
  void Begin(uint64_t now);
  void End(uint64_t now);

 private:
  uint64_t announced_cycle_ = 0;
  uint64_t begin_cycle_ = 0;
  uint64_t earlier_cycles_ = 0;
  uint64_t blockers_ = 0;
  std::atomic<uint64_t> changes_ = 0;  // Odd from Begin() to End().
};

}  // namespace flip::runtime
