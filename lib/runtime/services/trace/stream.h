// Each thread's events, on their way to the trace's writer. Safe at any sled.
#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>

#include "format/trace_events.h"
#include "runtime/record/threads/observer.h"
#include "runtime/services/trace/ring.h"

namespace flip::runtime {

// It belongs to a ThreadState, and like that is never freed.
class TraceStream {
 public:
  // The writer is woken whenever a stream has grown by this much.
  static constexpr size_t kBytesPerWakeUp = Ring::kBytes / 8;

  // What only the writer uses.
  struct Progress {
    bool has_number = false;
    uint32_t number = 0;
    uint32_t nodes = 1;  // The root is not written.
  };

  // These two are for the thread itself, with its recorder acquired. Null if there is no memory.
  static TraceStream* Of(ThreadState& thread);
  void Add(format::EventKind kind, uint64_t cycle, std::initializer_list<uint64_t> fields = {});

  // The thread pays it with its next event.
  void Bill(uint64_t cycles) { billed_cycles_.fetch_add(cycles, std::memory_order_relaxed); }

  [[nodiscard]] const CallTree& tree() const { return thread_.recorder.tree(); }
  [[nodiscard]] uint32_t first_tid() const { return first_tid_; }
  [[nodiscard]] uint64_t lost_events() const { return lost_events_.load(std::memory_order_relaxed); }
  [[nodiscard]] TraceStream* next() const { return next_; }
  Progress& progress() { return progress_; }
  Ring& ring() { return ring_; }

 private:
  struct Loss {
    bool is_open = false;
    uint64_t events = 0;
    uint64_t closed_calls = 0;  // Of those that were open before it.
    uint64_t opened_calls = 0;
  };

  explicit TraceStream(ThreadState& thread) : thread_(thread), first_tid_(thread.tid) {}

  bool MakeRoom(uint64_t cycle);
  void WaitForRoom();
  void Lose(format::EventKind kind);
  void Put(format::EventKind kind, uint64_t cycle, std::initializer_list<uint64_t> fields);

  ThreadState& thread_;
  uint32_t first_tid_;
  int announced_tid_ = 0;
  uint64_t last_cycle_ = 0;
  uint64_t paid_cycles_ = 0;
  std::atomic<uint64_t> billed_cycles_ = 0;
  std::atomic<uint64_t> lost_events_ = 0;
  Loss loss_;
  TraceStream* next_ = nullptr;
  Progress progress_;
  Ring ring_;
};

// What the streams and the writer share.
struct TraceStreams {
  std::atomic<TraceStream*> first = nullptr;
  std::atomic<bool> are_open = false;
  std::atomic<bool> may_wait = false;  // For room, rather than lose events.
  std::atomic<uint32_t> wake_ups = 0;
  std::atomic<uint32_t> flushes = 0;
};
extern constinit TraceStreams trace_streams;
extern Service trace_service;  // Its slot points to the thread's stream.

void WakeTraceWriter();

// Puts a timed call into the thread's stream.
void TraceCall(ThreadState& thread, const CallEvent& event);

}  // namespace flip::runtime
