#include "runtime/control/calibration.h"

#include <algorithm>
#include <array>

#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"

namespace flip::runtime {
namespace {

// The median passes over the first round, which is cold, and any that is interrupted.
template <typename Work>
double MedianNs(Work work) {
  std::array<uint64_t, 5> rounds{};
  for (uint64_t& ticks : rounds) {
    const uint64_t begin = Ticks();
    work();
    ticks = Ticks() - begin;
  }
  std::ranges::sort(rounds);
  return static_cast<double>(rounds[rounds.size() / 2]) * NsPerTick();
}

}  // namespace

CallCosts MeasureCallCosts(Engine& engine, ThreadState& scratch) {
  constexpr unsigned kCalls = 128;
  const ScratchScope scope(scratch);
  scratch.recorder.Grant(Recorder::kMaxCredit);
  const auto call_ns = [&](Tier tier) { return MedianNs([&] { engine.RunProbe(tier, kCalls); }) / kCalls; };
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
