#include "runtime/services/trace/stream.h"

#include <new>

#include "format/trace_records.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {

constinit TraceStreams trace_streams;

namespace {

using format::EventKind;

// For a thread's announcement, the longest event, and the beginning of a loss after them.
constexpr size_t kRoomForEvent = 256;
// A file system that hangs must not stop the program.
constexpr uint64_t kLongestWaitNs = 10'000'000'000;

}  // namespace

void TraceCall(ThreadState& thread, const CallEvent& event) {
  TraceStream* stream = TraceStream::Of(thread);
  if (stream == nullptr) return;
  if (event.kind == CallEvent::Kind::kEnter) {
    const uint64_t flags = (event.function == kProbeFunction ? format::kTeamFlag : 0) |
                           (event.resumed ? format::kResumedFlag : 0);
    stream->Add(EventKind::kEnter, event.cycle, {uint64_t{event.node} << format::kEnterFlagBits | flags});
  } else {
    stream->Add(EventKind::kLeave, event.cycle);
  }
}

void WakeTraceWriter() {
  ++trace_streams.wake_ups;
  WakeAll(trace_streams.wake_ups);
}

TraceStream* TraceStream::Of(ThreadState& thread) {
  if (!trace_streams.are_open.load(std::memory_order_relaxed)) return nullptr;
  auto& stream = thread.slot<TraceStream*>(trace_service);
  if (stream != nullptr) [[likely]] {
    return stream;
  }
  const BlockedSignals blocked;
  void* memory = ReservePages(sizeof(TraceStream));
  if (memory == nullptr) {
    WarnLater({"no memory for a thread's trace, so the trace ends there; raise `ulimit -v`"});
    trace_streams.are_open = false;
    return nullptr;
  }
  stream = new (memory) TraceStream(thread);
  stream->next_ = trace_streams.first;
  while (!trace_streams.first.compare_exchange_weak(stream->next_, stream)) {
  }
  return stream;
}

void TraceStream::Add(EventKind kind, uint64_t cycle, std::initializer_list<uint64_t> fields) {
  // Flushing grows with the number of calls, as new call paths do, so fewer timed calls make up for it.
  if (const uint64_t billed = billed_cycles_.load(std::memory_order_relaxed); billed != paid_cycles_) {
    thread_.spending.growth_cycles += billed - paid_cycles_;
    paid_cycles_ = billed;
  }
  if ((loss_.is_open || ring_.room() < kRoomForEvent) && !MakeRoom(cycle)) [[unlikely]] {
    return Lose(kind);
  }
  const uint64_t wake_ups = ring_.published() / kBytesPerWakeUp;
  if (const int tid = thread_.tid.load(std::memory_order_relaxed); tid != announced_tid_) [[unlikely]] {
    announced_tid_ = tid;
    Put(EventKind::kThread, cycle, {static_cast<uint64_t>(tid)});
  }
  Put(kind, cycle, fields);
  if (ring_.published() / kBytesPerWakeUp != wake_ups) WakeTraceWriter();
}

// A loss lasts until half the ring is free, so that a slow disk gives few long losses.
[[gnu::noinline]] bool TraceStream::MakeRoom(uint64_t cycle) {
  if (loss_.is_open) {
    if (ring_.room() < Ring::kBytes / 2) return false;
    Put(EventKind::kLossEnd, cycle, {loss_.events, loss_.closed_calls, loss_.opened_calls});
    loss_ = {};
    return true;
  }
  WaitForRoom();
  if (ring_.room() >= kRoomForEvent) return true;
  Put(EventKind::kLossBegin, cycle, {});
  loss_.is_open = true;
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
  ++loss_.events;
  lost_events_.store(lost_events() + 1, std::memory_order_relaxed);
  if (kind == EventKind::kEnter) ++loss_.opened_calls;
  if (kind != EventKind::kLeave) return;
  if (loss_.opened_calls > 0) {
    --loss_.opened_calls;
  } else {
    ++loss_.closed_calls;
  }
}

void TraceStream::Put(EventKind kind, uint64_t cycle, std::initializer_list<uint64_t> fields) {
  cycle = std::max(cycle, last_cycle_);
  Ring::Appender appender(ring_);
  appender.PutNumber((cycle - last_cycle_) << format::kEventKindBits | static_cast<uint64_t>(kind));
  for (const uint64_t field : fields) appender.PutNumber(field);
  appender.Publish();
  last_cycle_ = cycle;
}

}  // namespace flip::runtime
