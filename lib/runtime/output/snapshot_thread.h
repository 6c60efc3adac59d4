#pragma once

#include <atomic>
#include <optional>

#include "runtime/os/system.h"
#include "runtime/output/snapshot.h"

namespace flip::runtime {

// Writes snapshots, periodically and on request.
//
// It is a bare kernel thread that glibc does not know of. A pthread would switch malloc, stdio and shared_ptr
// to their slower threaded forms, and keep the process alive after the program's last thread. It also has a
// descriptor table of its own, so the program can neither see nor close its files. It blocks every signal.
class SnapshotThread {
 public:
  // A file system that hangs must not keep the program from ending.
  static constexpr uint64_t kLongestWaitNs = 60'000'000'000;

  SnapshotThread(Snapshot& snapshot, std::optional<double> interval_s, std::optional<double> target);

  // Signals must be blocked. Call it again in the child of a fork.
  void Start();

  // False in the child of a vfork, which shares this memory and must leave it alone.
  [[nodiscard]] bool InOwnProcess() const { return ProcessId() == pid_; }

  // Writes a snapshot and waits for it. Safe in a signal handler.
  void Save(Occasion occasion);

 private:
  static int Run(void* self);
  void Serve();
  void Request(const Occasion& occasion);
  [[nodiscard]] uint64_t NextSnapshotNs(uint64_t now_ns) const;

  Snapshot& snapshot_;
  uint64_t interval_ns_;  // 0 for none.
  double time_share_;
  void* stack_;
  int pid_ = 0;
  bool running_ = false;
  uint64_t start_ns_ = 0;

  std::atomic<uint32_t> holds_descriptors_ = 0;
  Mutex request_mutex_;
  Occasion occasion_;
  std::atomic<uint32_t> requested_ = 0;
  std::atomic<uint32_t> served_ = 0;
};

}  // namespace flip::runtime
