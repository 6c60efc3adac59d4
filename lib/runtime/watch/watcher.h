#pragma once

#include <atomic>
#include <cstdint>

#include "format/record_sink.h"
#include "runtime/watch/thread_watch.h"

namespace flip::runtime {

// Looks at the program's threads from outside, at random moments, to tell running from ready and blocked, and
// to find where they block. It sends them nothing, so no system call notices.
//
// It works on the snapshot thread, and uses no lock, heap or libc. Only Begin() and cost_ns() are for others.
class Watcher {
 public:
  // Once the threads' clocks run. In the child of a fork, call it on a new object.
  void Begin();

  // Makes the calling thread wake on time. Else it would tend to look when another has just blocked.
  static void BePunctual();

  [[nodiscard]] uint64_t DueNs(bool is_paused) const { return is_paused == was_paused_ ? due_ns_ : 0; }
  // `share` is what looks may cost, as a fraction of the program's CPU time.
  void Look(double share, bool is_paused);

  // Around each of the thread's sleeps. Waking is most of the cost, and waking late shows a suspension.
  void BeforeSleep();
  void AfterSleep(uint64_t planned_ns);

  // For a snapshot, which first brings the figures up to date.
  void Settle(int waiting_tid);
  void ForgetFigures();
  // See Places::Write().
  template <typename Mention>
  void Write(const ThreadState& thread, OwnRecords own, Mention mention, format::RecordSink& sink) {
    const Entry* entry = has_begun_ ? Find(thread) : nullptr;
    const auto states = entry != nullptr ? entry->watch->States() : std::nullopt;
    if (!states) return;
    sink.Add(*states);
    if (places_ != nullptr) places_->Write(entry->watch->places(), own, mention, sink);
  }

  [[nodiscard]] uint64_t cost_ns() const { return cost_ns_; }

 private:
  struct Entry {
    uint64_t hash;
    Entry* next;
    const ThreadState* thread;
    ThreadWatch* watch;
    // Copied from the watch, so that a round need not touch those of idle threads.
    double due_ns = 0;
  };

  [[nodiscard]] Entry* Find(const ThreadState& thread) const;
  void Add(const ThreadState& thread);
  void BeginRound();
  void Charge();
  [[nodiscard]] double RandomFactor();

  std::atomic<bool> has_begun_ = false;
  Table<Entry> entries_;
  std::span<ThreadWatch> spare_watches_;
  const ThreadState* newest_ = nullptr;
  Places* places_ = nullptr;
  Moment now_;
  double begin_ns_ = 0;
  uint64_t due_ns_ = 0;
  bool was_paused_ = false;
  uint32_t rounds_ = 0;
  uint64_t random_ = 0;
  // When this changes, every thread is looked at.
  struct Changes {
    uint32_t switches = 0;
    uint32_t suspensions = 0;
    bool operator==(const Changes&) const = default;
  } seen_changes_;
  uint32_t suspensions_ = 0;

  std::atomic<uint64_t> cost_ns_ = 0;
  double running_ns_ = 0;  // Of all threads, as far as looks have found.
  double ready_ns_ = 0;
  double recent_idle_ns_ = 0;
  double credit_ns_ = 0;
  double earned_until_ns_ = 0;
  uint64_t charged_until_cpu_ns_ = 0;
  uint64_t sleep_begin_ns_ = 0;
  long sleeps_before_ = 0;
};

}  // namespace flip::runtime
