#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "format/records.h"
#include "runtime/record/threads/thread_state.h"
#include "runtime/services/metrics/counter_files.h"
#include "runtime/services/metrics/metrics.h"

namespace flip::runtime {

// One thread's counters, and for each of its timings a row of what they have counted.
//
// Only that thread calls the methods that are not const, with its recorder acquired or signals blocked. They
// are safe at any sled. The snapshot thread reads the rows at any time.
class ThreadCounters {
 public:
  // For the calling thread, which takes over from any earlier one.
  void Begin();
  // Closes the descriptors. The rows stay.
  void End();
  [[nodiscard]] bool begun() const { return begun_; }
  // For calibration: reads the descriptors of `owner`, which belongs to the calling thread.
  // Returns whether there are any.
  bool Borrow(const ThreadCounters& owner);

  // Adds what has been counted since the last reading to the row of `timing`.
  void Charge(uint32_t timing);
  // Drops what has been counted since the last reading.
  void Skip();
  void ForgetFigures();
  // From any thread, after a change of `metrics.paused`.
  void FollowPause() const {
    if (rows() > 0) data_->files.FollowPause();
  }

  [[nodiscard]] Reading last_reading() const { return data_ != nullptr ? data_->last : Reading{}; }
  [[nodiscard]] uint32_t rows() const { return rows_.load(std::memory_order_acquire); }
  [[nodiscard]] std::span<int64_t> Row(uint32_t timing) const;

 private:
  struct Data {
    CounterFiles files;
    int owner = 0;  // The thread that may open the files again.
    Reading last{};
    Reading now{};
    std::array<int64_t*, std::bit_width(format::kMaxNodes / kFirstChunk)> chunks{};
  };

  bool Allocate();
  void OpenFiles();
  void Read();
  bool Grow(uint32_t timing);

  Data* data_ = nullptr;
  std::atomic<uint32_t> rows_ = 0;
  bool begun_ = false;
  bool reads_ = false;
};

struct MetricsSlot {
  ThreadCounters counters;
  uint64_t opening_ns;  // The part of the thread's spending that went on opening and closing counters.
  Tallies tallies;
};

inline MetricsSlot& MetricsOf(const ThreadState& thread) { return thread.slot<MetricsSlot>(metrics_service); }

// Faults in the thread's call counts, since those page faults are not the program's.
void PrepareCallCounts(ThreadState& thread);
// Starts the calling thread's counters, unless it has them, has ended or cannot afford them yet.
void BeginCounting(ThreadState& thread);

// The hooks that run at sleds.
void BeginThreadsMetrics(ThreadState& thread);
void EndThreadsMetrics(ThreadState& thread);
void ReadMetrics(ThreadState& thread);
void SkipOwnMetrics(ThreadState& thread);

}  // namespace flip::runtime
