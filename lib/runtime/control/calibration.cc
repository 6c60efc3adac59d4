#include "runtime/control/calibration.h"

#include <algorithm>
#include <array>

#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"

namespace flip::runtime {
namespace {

constexpr size_t kRounds = 5;

// The median passes over the first round, which is cold, and any that is interrupted.
template <typename Work>
double MedianNs(Work work) {
  std::array<uint64_t, kRounds> rounds{};
  for (uint64_t& ticks : rounds) {
    const uint64_t begin = Ticks();
    work();
    ticks = Ticks() - begin;
  }
  std::ranges::sort(rounds);
  return static_cast<double>(rounds[rounds.size() / 2]) * NsPerTick();
}

// The calling thread may be in a ScratchScope.
ThreadState* OwnState() {
  if (current_thread == nullptr || current_thread->status != ThreadState::Status::kScratch)
    return current_thread;
  ThreadState* state = FirstThread();
  while (state != nullptr && (state->tid != ThreadId() || state->status != ThreadState::Status::kRunning))
    state = state->next;
  return state;
}

// Between the readings of empty calls, the counters see nothing but FLIP.
void MeasureOwnShares(Engine& engine, ThreadState& scratch, unsigned calls) {
  std::array<Reading, kRounds + 1> readings;
  for (Reading& reading : readings) {
    engine.RunProbe(Tier::kTimed, calls);
    reading = scratch.counters.last_reading();
  }
  for (uint32_t word = 0; word < metrics.plan->first_socket_word; ++word) {
    std::array<uint64_t, kRounds> steps{};
    for (size_t i = 0; i < kRounds; ++i) steps[i] = readings[i + 1][word] - readings[i][word];
    std::ranges::sort(steps);
    metrics.own_share[word].store(steps[kRounds / 2] / (2 * calls), std::memory_order_relaxed);
  }
}

}  // namespace

CallCosts MeasureCallCosts(Engine& engine, ThreadState& scratch) {
  // A call that reads counters makes system calls, and costs as much as thirty others.
  const unsigned calls = IsCountingMetrics() ? 8 : 128;
  ThreadState* own = IsCountingMetrics() ? OwnState() : nullptr;
  if (own != nullptr && !own->counters.begun()) BeginCounting(*own);
  const ScratchScope scope(scratch);
  scratch.recorder.Grant(Recorder::kMaxCredit);
  if (own != nullptr && scratch.counters.Borrow(own->counters)) MeasureOwnShares(engine, scratch, calls);
  const auto call_ns = [&](Tier tier) { return MedianNs([&] { engine.RunProbe(tier, calls); }) / calls; };
  const double idle_ns = call_ns(Tier::kOff);
  return {.timed_ns = std::max(call_ns(Tier::kTimed) - idle_ns, 1.0),
          .counted_ns = engine.counts_for_free() ? 0 : std::max(call_ns(Tier::kCounted) - idle_ns, 1.0)};
}

uint64_t MeasureTickDeliveryNs(ThreadState& scratch) {
  const ScratchScope scope(scratch);
  const SignalSet mask = ChangeSignalMask(SIG_UNBLOCK, SetOf(kTickSignal));
  const double ns = MedianNs(RaiseTick);
  ChangeSignalMask(SIG_SETMASK, mask);
  return static_cast<uint64_t>(ns);
}

}  // namespace flip::runtime
