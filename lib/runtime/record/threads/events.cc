#include "runtime/record/threads/events.h"

#include <algorithm>

#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"

namespace flip::runtime {
namespace {

// A longer step was probably descheduled, which is no cost of FLIP's.
constexpr uint64_t kMaxGrowthCycles = 200'000;
constexpr uint64_t kMaxCyclesPerFrame = 100;
// Searching for call paths uses none of the credit of calls, so it asks for a checkpoint itself, after this
// much.
constexpr uint64_t kGrowthCyclesPerCheckpoint = 1'000'000;

constexpr uint64_t kLostEventsPerLook = 256;

void Finish(Recorder& recorder, bool wants_checkpoint) {
  if (recorder.out_of_credit()) {
    wants_checkpoint = true;
    recorder.Grant(Budget::kMinCredit);  // Lasts if the tick is blocked.
  }
  recorder.Release();
  if (wants_checkpoint) RaiseTick();
}

}  // namespace

bool FastPathIsUsable() { return ClockIsTsc() && !IsMetered() && !IsObserved(); }

ThreadState* EventThread() {
  if (current_thread != nullptr) return current_thread;
  const BlockedSignals blocked;
  if (current_thread == nullptr) {
    if (ThreadState* state = AcquireThreadState()) BeginThread(*state, {}, ThreadState::Status::kAdopted);
  }
  return current_thread;
}

bool AcquireAbandonedRecorder(ThreadState& thread, const Registers& registers, bool at_sled) {
  const BlockedSignals blocked;
  const Stack stack = thread.spare_unwinder->Walk(
      {.registers = registers, .pc_is_return_address = at_sled, .own_stack = thread.recorder.stack()});
  const bool in_program = at_sled || (!stack.frames.empty() && stack.frames[0].id != kNoFunction);
  return in_program && stack.complete() && !stack.in_signal_handler && thread.recorder.TakeOver(registers.sp);
}

void OnEnter(ThreadState& thread, FunctionId function, uintptr_t sp, const EntryRegisters* entry) {
  Recorder& recorder = thread.recorder;
  if (!recorder.TryAcquire(sp)) {
    const bool looks = entry != nullptr && thread.status != ThreadState::Status::kScratch &&
                       recorder.lost_events() % kLostEventsPerLook == kLostEventsPerLook - 1;
    if (!looks || !AcquireAbandonedRecorder(thread, entry->registers, true)) return recorder.NoteLostEvent();
  }
  ReadMeters(thread);
  const uint64_t now = Cycles();
  FinishEvent(thread, now, recorder.Enter(function, sp, entry, now),
              {EventSite::Kind::kEnter, sp, function, entry});
}

void FinishEvent(ThreadState& thread, uint64_t now, bool grew, const EventSite& site) {
  Recorder& recorder = thread.recorder;
  uint64_t& growth_cycles = thread.spending.growth_cycles;
  const uint64_t checkpoints = growth_cycles / kGrowthCyclesPerCheckpoint;
  uint64_t elapsed = 0;
  if (grew) {
    SkipMeters(thread);
    elapsed = Cycles() - now;
    recorder.Discount(elapsed);
    growth_cycles += std::min(elapsed, kMaxGrowthCycles + kMaxCyclesPerFrame * recorder.TakeUnwoundFrames());
  }
  if (IsObserved()) ObserveEvent(thread, now, now + elapsed);
  Finish(recorder, growth_cycles / kGrowthCyclesPerCheckpoint != checkpoints);
  if (services.have_after_event) TellListeners<&Service::after_event>(thread, site);
}

void OnExit(ThreadState& thread, uintptr_t sp, std::optional<uintptr_t> tail_target) {
  if (!thread.recorder.TryAcquire(sp)) return;
  ReadMeters(thread);
  const uint64_t now = Cycles();
  thread.recorder.Exit(sp, now, tail_target);
  if (!IsObserved()) return thread.recorder.Release();
  ObserveEvent(thread, now, now);
  thread.recorder.Release();
  if (services.have_after_event)
    TellListeners<&Service::after_event>(thread, EventSite{EventSite::Kind::kExit, sp});
}

void OnCountedCall(ThreadState& thread, uintptr_t sp) {
  if (!thread.recorder.TryAcquire(sp)) return;
  thread.recorder.ChargeCountedCall();
  Finish(thread.recorder, false);
}

}  // namespace flip::runtime
