#include "runtime/record/threads/observer.h"

#include "runtime/os/clock.h"

namespace flip::runtime {

namespace {

void Follow(ThreadState& thread, uint64_t now) {
  thread.observed.mirror.Follow(thread.recorder, now, [&](const CallEvent& event) {
    if (event.kind == CallEvent::Kind::kEnter) thread.observed.cost.NoteCall();
    TellListeners<&Service::on_call>(thread, event);
  });
}

}  // namespace

void FollowRecorder(ThreadState& thread, uint64_t now) {
  if (IsFollowed(thread)) Follow(thread, now);
}

void ObserveEvent(ThreadState& thread, uint64_t now, uint64_t begin) {
  if (!IsFollowed(thread)) return;
  thread.observed.cost.BeginStep(begin);
  Follow(thread, now);
  ChargeObserver(thread, begin);
}

void EndObservedThread(ThreadState& thread, uint64_t now) {
  Follow(thread, now);
  thread.observed.cost.ForgetThread();
}

void ChargeObserver(ThreadState& thread, uint64_t begin, bool recurs) {
  const uint64_t end = thread.observed.last_event_cycle = Cycles();
  thread.recorder.Discount(end - begin);
  thread.spending.calls_ns += thread.observed.cost.EndStep(begin, end, recurs);
  // The next timed call then asks for a checkpoint.
  if (thread.observed.cost.TakeCheckpointAlarm()) thread.recorder.Grant(0);
}

bool PutOffCheckpoint(ThreadState& thread, bool is_timer) {
  Observed& observed = thread.observed;
  // Only short calls are likely to be dropped, and putting off costs another tick.
  constexpr uint64_t kShortCallCycles = 200'000;
  const bool has_young_call = Cycles() - observed.last_event_cycle < kShortCallCycles;
  observed.has_put_off = is_timer && has_young_call && !observed.has_put_off && services.have_after_event;
  if (observed.has_put_off) thread.recorder.Grant(0);
  return observed.has_put_off;
}

}  // namespace flip::runtime
