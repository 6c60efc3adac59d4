#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/os/clock.h"
#include "runtime/os/system.h"

namespace flip::runtime {

// Like std::call_once, but it gives up waiting: the tool may need a lock, such as the loader's, that the
// waiting thread holds. All zeros is its initial state.
class Once {
 public:
  [[nodiscard]] bool done() const { return state_.load(std::memory_order_acquire) == kDone; }

  // Returns done().
  template <typename Step>
  bool Run(Step step) {
    if (uint32_t state = kNew; !done() && state_.compare_exchange_strong(state, kRunning)) {
      step();
      state_ = kDone;
      WakeAll(state_);
    }
    if (state_ == kRunning) Wait();
    return done();
  }

  void Reset() { state_ = kNew; }

 private:
  enum : uint32_t { kNew, kRunning, kOverdue, kDone };

  void Wait() {
    constexpr uint64_t kLongestWaitNs = 2'000'000'000;
    const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
    while (state_ == kRunning && MonotonicNs() < deadline_ns)
      WaitWhileEqual(state_, kRunning, kLongestWaitNs);
    uint32_t running = kRunning;
    state_.compare_exchange_strong(running, kOverdue);
  }

  std::atomic<uint32_t> state_;
};

}  // namespace flip::runtime
