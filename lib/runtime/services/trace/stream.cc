#include "runtime/services/trace/stream.h"

#include <new>

#include "format/trace_records.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {

constinit TraceStreams trace_streams;

namespace {

using format::EventKind;

// For a thread's announcement, the longest event, and the beginning of a gap after them.
constexpr size_t kRoomForEvent = 256;
// A file system that hangs must not stop the program.
constexpr uint64_t kLongestWaitNs = 10'000'000'000;

class CallTracer final : public CallObserver {
 public:
  void OnCall(ThreadState& thread, const CallEvent& event) override {
    TraceStream* stream = TraceStream::Of(thread);
    if (stream == nullptr) return;
    if (event.kind == CallEvent::Kind::kEnter) {
      const uint64_t flags = (event.function == kProbeFunction ? format::kTeamFlag : 0) |
                             (event.resumed ? format::kResumedFlag : 0);
      stream->Add(EventKind::kEnter, event.tick, {uint64_t{event.place} << format::kEnterFlagBits | flags});
    } else {
      stream->Add(EventKind::kLeave, event.tick);
    }
  }

  void OnThreadEnd(ThreadState& /*thread*/) override {}
};

constinit CallTracer call_tracer;

}  // namespace

CallObserver& TraceObserver() { return call_tracer; }

void WakeTraceWriter() {
  ++trace_streams.wake_ups;
  WakeAll(trace_streams.wake_ups);
}

TraceStream* TraceStream::Of(ThreadState& thread) {
  if (!trace_streams.are_open.load(std::memory_order_relaxed)) return nullptr;
  if (thread.observed.trace != nullptr) [[likely]] {
    return static_cast<TraceStream*>(thread.observed.trace);
  }
  const BlockedSignals blocked;
  void* memory = ReservePages(sizeof(TraceStream));
  if (memory == nullptr) {
    WarnLater({"no memory for a thread's trace, so the trace ends there; raise `ulimit -v`"});
    trace_streams.are_open = false;
    return nullptr;
  }
  auto* stream = new (memory) TraceStream(thread);
  stream->next_ = trace_streams.first;
  while (!trace_streams.first.compare_exchange_weak(stream->next_, stream)) {
  }
  thread.observed.trace = stream;
  return stream;
}

void TraceStream::Add(EventKind kind, uint64_t tick, std::initializer_list<uint64_t> fields) {
  // Flushing grows with the number of calls, as new call paths do, so fewer timed calls make up for it.
  if (const uint64_t billed = billed_ticks_.load(std::memory_order_relaxed); billed != paid_ticks_) {
    thread_.spending.growth_ticks += billed - paid_ticks_;
    paid_ticks_ = billed;
  }
  if ((gap_.is_open || ring_.room() < kRoomForEvent) && !MakeRoom(tick)) [[unlikely]] {
    return Lose(kind);
  }
  const uint64_t wake_ups = ring_.published() / kBytesPerWakeUp;
  if (const int tid = thread_.tid.load(std::memory_order_relaxed); tid != announced_tid_) [[unlikely]] {
    announced_tid_ = tid;
    Put(EventKind::kThread, tick, {static_cast<uint64_t>(tid)});
  }
  Put(kind, tick, fields);
  if (ring_.published() / kBytesPerWakeUp != wake_ups) WakeTraceWriter();
}

// A gap lasts until half the ring is free, so that a slow disk gives few long gaps.
[[gnu::noinline]] bool TraceStream::MakeRoom(uint64_t tick) {
  if (gap_.is_open) {
    if (ring_.room() < Ring::kBytes / 2) return false;
    Put(EventKind::kLossEnd, tick, {gap_.events, gap_.closed_calls, gap_.opened_calls});
    gap_ = {};
    return true;
  }
  WaitForRoom();
  if (ring_.room() >= kRoomForEvent) return true;
  Put(EventKind::kLossBegin, tick, {});
  gap_.is_open = true;
  return false;
}

void TraceStream::WaitForRoom() {
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
  for (;;) {
    const uint32_t flushes = trace_streams.flushes;
    const uint64_t now_ns = MonotonicNs();
    const bool may_wait = trace_streams.may_wait && trace_streams.are_open && now_ns < deadline_ns;
    if (ring_.room() >= kRoomForEvent || !may_wait) return;
    WaitWhileEqual(trace_streams.flushes, flushes, deadline_ns - now_ns);
  }
}

void TraceStream::Lose(EventKind kind) {
  ++gap_.events;
  lost_events_.store(lost_events() + 1, std::memory_order_relaxed);
  if (kind == EventKind::kEnter) ++gap_.opened_calls;
  if (kind != EventKind::kLeave) return;
  if (gap_.opened_calls > 0) {
    --gap_.opened_calls;
  } else {
    ++gap_.closed_calls;
  }
}

void TraceStream::Put(EventKind kind, uint64_t tick, std::initializer_list<uint64_t> fields) {
  tick = std::max(tick, last_tick_);
  Ring::Appender appender(ring_);
  appender.PutNumber((tick - last_tick_) << format::kEventKindBits | static_cast<uint64_t>(kind));
  for (const uint64_t field : fields) appender.PutNumber(field);
  appender.Publish();
  last_tick_ = tick;
}

}  // namespace flip::runtime
