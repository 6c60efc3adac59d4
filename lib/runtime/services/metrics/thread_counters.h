#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "format/records.h"
#include "runtime/record/threads/thread_state.h"
#include "runtime/services/metrics/counter_files.h"
#include "runtime/services/metrics/event_sampler.h"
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

  [[nodiscard]] bool has_samples() const { return reads_ && data_->sampler.has_samples(); }
  // See EventSampler. These too count as FLIP's own only if Skip() follows.
  uint64_t PlaceSamples(Recorder& recorder) { return data_->sampler.Place(recorder, data_->files); }
  void FollowRates(uint64_t cpu_ns) {
    if (reads_) data_->sampler.FollowRates(data_->files, data_->last, cpu_ns);
  }
  // Only if there are rows.
  [[nodiscard]] const EventSampler& sampler() const { return data_->sampler; }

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
    EventSampler sampler;
    std::array<int64_t*, std::bit_width(format::kMaxNodes / kFirstChunk)> chunks{};
  };

  bool Allocate();
  void OpenFiles();
  void CloseFiles();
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
  // Spent on samples of events since the latest tick, and the part of it since the latest reading.
  uint64_t placing_cycles;
  uint64_t latest_placing_cycles;
  Tallies tallies;
  Tallies sample_tallies;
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
void SettleMetrics(ThreadState& thread, uintptr_t sp);
void SkipOwnMetrics(ThreadState& thread);

}  // namespace flip::runtime
