#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "format/writer.h"
#include "runtime/budget/history.h"
#include "runtime/control/controller.h"
#include "runtime/os/kept_file.h"
#include "runtime/output/mentions.h"
#include "runtime/output/module_copies.h"
#include "runtime/output/run_directory.h"
#include "runtime/output/thread_stack.h"
#include "runtime/watch/watcher.h"

namespace flip::runtime {

// Why a snapshot is taken.
struct Occasion {
  format::Ending ending = format::Ending::kRunning;
  int signal = 0;
  bool is_last = false;        // Periodic snapshots stop, so that none replaces it.
  bool resets = false;         // It and all later ones leave out what has been recorded so far.
  bool is_for_client = false;  // Whoever serves it charges its cost.
  bool keeps_file = false;     // The file stays open from now on, since the program changes its rights.
  int waiting_tid = 0;         // A thread that has recorded its own stack, and waits for the snapshot.
};

// Writes this process's file. It reads the threads' data while they run, and uses no lock, heap or libc, so
// it works whatever state the program is in. One call at a time.
class Snapshot {
 public:
  struct Run {
    RunDirectory directory;
    std::string_view engine;
    uint64_t copy_limit_bytes;
  };

  // CPU time since the process started, without start-up.
  struct Costs {
    uint64_t program_ns = 0;
    uint64_t flip_ns = 0;
    uint64_t wall_ns = 0;
  };

  // Throws Error.
  Snapshot(Run run, const Controller& controller, Patcher& patcher, uint64_t start_ns);

  // Starts a file of its own for the child of a fork.
  void ResetInChild();

  // These return 0 or the negated error number. The first replaces the file, or keeps the last one and warns.
  // The others write to a descriptor: see Command in format/channel.h.
  long Write(const Occasion& occasion);
  long Copy(long file);
  long ListFunctions(long file);

  ModuleCopies& copies() { return copies_; }
  void CopyNextPart(uint64_t deadline_ns = UINT64_MAX);  // Only while the copies have work.

  void ExtendHistory();
  [[nodiscard]] uint64_t history_due_ns() const { return start_ns_ + history_->due_ns(); }
  [[nodiscard]] format::IntervalRecord Totals();
  [[nodiscard]] Costs CostsSoFar() const;  // From any thread.

  // A warning that says why the profile ends early, or null.
  void set_farewell(const char* text) { farewell_ = text; }

  // CPU time of the snapshot thread. What clients ask for is kept apart, so that it delays no snapshot.
  [[nodiscard]] uint64_t writing_ns() const { return writing_ns_; }
  [[nodiscard]] uint64_t history_ns() const { return history_ns_; }
  void ChargeServing(uint64_t ns) { serving_ns_ += ns; }

  [[nodiscard]] std::optional<double> target() const { return controller_.target(); }
  [[nodiscard]] const RunDirectory& directory() const { return run_.directory; }
  [[nodiscard]] bool is_paused() const { return !patcher_.orders().on(); }
  Watcher& watcher() { return watcher_; }
  KeptFile& kept_file() { return kept_file_; }
  // Whether the calling thread can no longer create files in the directory.
  [[nodiscard]] bool IsShutOut() const;
  // The file's name without its suffix. The start time tells apart the programs that one process runs.
  [[nodiscard]] FixedText<160> FileStem() const {
    return FixedText<160>(host_, ".", pid_, ".", start_unix_ns_);
  }

 private:
  void BeginProcess(uint64_t start_ns);
  void FinishCopies();
  long WriteFileBeforeTraces(long directory, const Occasion& occasion);
  long WriteFile(long directory, const Occasion& occasion);
  void Reset();
  [[nodiscard]] long OpenRunDirectory() const;
  long UseKeptFile(long result, const Occasion& occasion);  // Takes and returns the result of writing.
  void BeginFile(long file);
  long FinishFile();
  void AddProfile(const Occasion& occasion);
  void AddProcess(const Occasion& occasion);
  void AddUnrecordedTime();
  [[nodiscard]] HelperTime TimeOfHelpers() const;
  [[nodiscard]] uint64_t OwnThreadNs() const;
  [[nodiscard]] format::ThreadRecord CostsOf(const ThreadState& thread, uint64_t cpu_ns) const;
  void AddThread(ThreadState& thread, const Occasion& occasion);
  void AddModules();

  Run run_;
  const Controller& controller_;
  Patcher& patcher_;
  std::string host_;
  std::string command_line_;
  uint32_t pid_ = 0;
  uint32_t parent_pid_ = 0;
  uint64_t start_ns_ = 0;
  uint64_t start_unix_ns_ = 0;
  std::atomic<uint64_t> writing_ns_ = 0;
  std::atomic<uint64_t> history_ns_ = 0;
  std::atomic<uint64_t> serving_ns_ = 0;
  uint64_t reset_ns_ = 0;                 // Since the start.
  format::UsageRecord usage_at_start_{};  // It goes on through exec, so it may hold another program's.
  bool is_forked_ = false;
  std::atomic<bool> may_be_confined_ = false;
  std::atomic<const char*> farewell_ = nullptr;
  KeptFile kept_file_;
  Watcher watcher_;
  ModuleCopies copies_{run_.copy_limit_bytes};
  uint64_t copying_ns_ = 0;

  Mentions* mentions_;
  Tallies tallies_;  // Of the process's own sums.
  History* history_;
  bool* has_run_;  // By function, as far as the history has seen.
  Unwinder* unwinder_;
  StackBuffer* stack_;
  format::Writer* writer_;
  long file_ = -1;  // Negative while the records go nowhere.
  long write_result_ = 0;
  uint64_t file_bytes_ = 0;
  uint64_t unstored_bytes_ = 0;  // Of the latest snapshot, if it has failed.
  double ns_per_cycle_ = 1;
  uint64_t now_cycles_ = 0;
};

}  // namespace flip::runtime
