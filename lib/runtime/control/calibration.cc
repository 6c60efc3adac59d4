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

// The cost of a timed call that reads counters. Between the readings of empty calls they see nothing but
// FLIP, which gives its own share of each. Such a call takes microseconds, so a few must do.
double MeasureCountingCallNs(Engine& engine, ThreadState& scratch) {
  constexpr uint64_t kCalls = 4;
  constexpr uint64_t kWeightOfPast = 3;
  const bool was_paused = metrics.paused;
  std::array<Reading, kRounds + 1> readings;
  engine.RunProbe(Tier::kTimed, 1);
  readings[0] = scratch.counters.last_reading();
  size_t round = 0;
  const double round_ns = MedianNs([&] {
    engine.RunProbe(Tier::kTimed, kCalls);
    readings[++round] = scratch.counters.last_reading();
  });
  for (uint32_t word = 0; word < metrics.plan->first_socket_word && !was_paused && !metrics.paused; ++word) {
    std::array<uint64_t, kRounds> steps{};
    for (size_t i = 0; i < kRounds; ++i) steps[i] = readings[i + 1][word] - readings[i][word];
    std::ranges::sort(steps);
    const uint64_t share = steps[kRounds / 2] / (2 * kCalls);
    const uint64_t past = metrics.own_share[word];
    metrics.own_share[word] = past == 0 ? share : (kWeightOfPast * past + share) / (kWeightOfPast + 1);
  }
  return round_ns / kCalls;
}

}  // namespace

CallCosts MeasureCallCosts(Engine& engine, ThreadState& scratch) {
  constexpr unsigned kCalls = 128;
  ThreadState* own = IsCountingMetrics() ? OwnState() : nullptr;
  if (own != nullptr && !own->counters.begun()) BeginCounting(*own);
  const ScratchScope scope(scratch);
  scratch.recorder.Grant(Recorder::kMaxCredit);
  const bool reads_counters = own != nullptr && scratch.counters.Borrow(own->counters);
  const auto call_ns = [&](Tier tier) { return MedianNs([&] { engine.RunProbe(tier, kCalls); }) / kCalls; };
  const double idle_ns = call_ns(Tier::kOff);
  const double timed_ns = reads_counters ? MeasureCountingCallNs(engine, scratch) : call_ns(Tier::kTimed);
  return {.timed_ns = std::max(timed_ns - idle_ns, 1.0),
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
