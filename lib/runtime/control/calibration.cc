#include "runtime/control/calibration.h"

#include <algorithm>

#include "runtime/os/tick_signal.h"
#include "runtime/record/threads/events.h"

namespace flip::runtime {
namespace {

[[gnu::noinline]] void DoNothing() { asm volatile(""); }

[[gnu::noinline]] void TimeEmptyLabel(ThreadState& scratch) {
  const Registers caller = FLIP_CALLER_REGISTERS();
  OnLabelEvent(scratch, caller.sp,
               [&](uint64_t now) { return scratch.labels.BeginLabel(kProbeFunction, caller, now); });
  OnLabelEvent(scratch, caller.sp, [&](uint64_t now) {
    OpenRegion region{};
    region.label = kProbeFunction;
    scratch.labels.EndRegion(region, caller, now);
    return false;
  });
}

}  // namespace

CallCosts MeasureCallCosts(Engine& engine, ThreadState& scratch) {
  constexpr unsigned kCalls = 128;
  ThreadState* caller = current_thread;
  const ScratchScope scope(scratch);
  scratch.recorder.Grant(Recorder::kMaxCredit);
  const auto call_ns = [&](Tier tier) { return MedianNs([&] { engine.RunProbe(tier, kCalls); }) / kCalls; };
  const double idle_ns = call_ns(Tier::kOff);
  const double metered_ns = AskServices<&Service::time_probe>(engine, caller);
  const double timed_ns = metered_ns > 0 ? metered_ns : call_ns(Tier::kTimed);
  const auto time_labels = [&] {
    for (unsigned i = 0; i < kCalls; ++i) TimeEmptyLabel(scratch);
  };
  // Without the fast path, calls take the way of labels.
  const double label_ns = FastPathIsUsable() ? MedianNs(time_labels) / kCalls : 0;
  return {.timed_ns = std::max(timed_ns - idle_ns, 1.0),
          .counted_ns = engine.counts_for_free() ? 0 : std::max(call_ns(Tier::kCounted) - idle_ns, 1.0),
          .label_extra_ns = std::max(label_ns - (timed_ns - idle_ns), 0.0)};
}

CountingCost MeasureCountingCost(const Engine& engine, ThreadState& scratch) {
  if (!engine.counts_for_free()) return {};
  constexpr unsigned kRow = 32;
  constexpr unsigned kSteps = 1024;
  const ScratchScope scope(scratch);
  const auto step_ns = [](unsigned steps_in_work, auto work) {
    return MedianNs([&] {
             for (unsigned steps = 0; steps < kSteps; steps += steps_in_work) work();
           }) /
           kSteps;
  };
  const double in_a_row_ns =
      step_ns(kRow, [] { CountInARow<kRow, ThreadState::kCallsOffset, sizeof(uint64_t)>(); });
  const double idle_ns = step_ns(kRow, [] { IdleInARow<kRow>(); });
  // Among a program's own instructions about half of it is hidden, as Lua and LAPACK show under GCC.
  return {.apart_ns = std::max(in_a_row_ns - idle_ns, 0.0) / 2,
          .chained_ns = step_ns(kRow, [] { CountInARow<kRow, ThreadState::kCallsOffset, 0>(); }),
          .call_ns = step_ns(1, [] { DoNothing(); })};
}

uint64_t MeasureTickDeliveryNs(ThreadState& scratch) {
  const ScratchScope scope(scratch);
  const SignalSet mask = ChangeSignalMask(SIG_UNBLOCK, SetOf(kTickSignal));
  const double ns = MedianNs(RaiseTick);
  ChangeSignalMask(SIG_SETMASK, mask);
  return static_cast<uint64_t>(ns);
}

}  // namespace flip::runtime
