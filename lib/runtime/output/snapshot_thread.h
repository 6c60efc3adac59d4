#pragma once

#include <atomic>
#include <optional>

#include "runtime/control/pacer.h"
#include "runtime/os/bare_thread.h"
#include "runtime/os/system.h"
#include "runtime/output/snapshot.h"

namespace flip::runtime {

// Writes snapshots, periodically and on request, keeps the controller's history, runs the Watcher, and gives
// services their turns.
//
// It is a bare thread. A pthread would switch malloc, stdio and shared_ptr to their slower threaded forms,
// and keep the process alive after the program's last thread.
class SnapshotThread final : BareThread::Job {
 public:
  // A file system that hangs must not keep the program from ending.
  static constexpr uint64_t kLongestWaitNs = 60'000'000'000;

  SnapshotThread(Snapshot& snapshot, Controller& controller, std::optional<double> interval_s);

  // Signals must be blocked. Call it again in the child of a fork.
  void Start();

  // Around a change of the process's rights: see BareThread. The profile's file stays open from then on.
  void EndThread();
  void StartThread();
  // After a fork, in the parent, whose profile is the only one that can tell.
  void WarnIfChildrenCannotWrite() const;

  // False in the child of a vfork, which shares this memory and must leave it alone.
  [[nodiscard]] bool InOwnProcess() const { return ProcessId() == pid_; }

  // Has the modules that have arrived copied into the profile. Under the loader's lock.
  void CopyNewModules();

  // Writes a snapshot and waits for it. Safe in a signal handler.
  void Save(Occasion occasion);

  // For a thread whose event has become too dear. Safe in a signal handler.
  void HurryPacer() {
    pacer_.Hurry();
    Wake();
  }
  // Leaves all sampling to the tick from now on, and waits until that holds. Safe in a signal handler.
  void EndSampleEvents();

 private:
  void Run() override;
  void Wake() override;
  void Write(const Occasion& occasion);
  void Request(const Occasion& occasion);
  [[nodiscard]] double Share() const;
  // The earliest time by which the run has earned `cost_ns`.
  [[nodiscard]] uint64_t PaidAtNs(uint64_t cost_ns) const;

  Snapshot& snapshot_;
  uint64_t interval_ns_;  // 0 for none.
  Pacer pacer_;
  BareThread thread_;
  int pid_ = 0;
  uint64_t start_ns_ = 0;
  uint64_t due_ns_ = 0;                  // Of the next periodic snapshot.
  std::atomic<bool> has_ended_ = false;  // Nothing may replace the last snapshot.

  std::atomic<uint32_t> own_doorbell_ = 0;
  std::atomic<std::atomic<uint32_t>*> doorbell_ = nullptr;  // What the thread sleeps on.
  Mutex request_mutex_;
  Occasion occasion_;
  std::atomic<uint32_t> requested_ = 0;
  std::atomic<uint32_t> served_ = 0;
};

}  // namespace flip::runtime
