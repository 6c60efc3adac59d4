#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "format/writer.h"
#include "runtime/control/controller.h"
#include "runtime/output/run_directory.h"
#include "runtime/output/thread_stack.h"

namespace flip::runtime {

// Why a snapshot is taken.
struct Occasion {
  format::Ending ending = format::Ending::kRunning;
  int signal = 0;
  bool is_last = false;  // Periodic snapshots stop, so that none replaces it.
  int waiting_tid = 0;   // A thread that has recorded its own position, and waits for the snapshot.
};

// Writes this process's file. It reads the threads' data while they run, and uses no lock, heap or libc, so
// it works whatever state the program is in. One call at a time.
class Snapshot {
 public:
  struct Run {
    RunDirectory directory;
    std::optional<double> target;
    std::string_view engine;
  };

  // Throws Error.
  Snapshot(Run run, const Controller& controller, uint64_t start_ns);

  // Starts a file of its own for the child of a fork.
  void ResetInChild();

  // Replaces the file, or keeps the last one and warns.
  void Write(const Occasion& occasion);

  [[nodiscard]] uint64_t writing_ns() const { return writing_ns_; }

 private:
  struct Mention {
    uint64_t hash;
    Mention* next;
    FunctionKey function;
  };

  void BeginProcess(uint64_t start_ns);
  long WriteFile(long directory, const Occasion& occasion);
  void AddProcess(const Occasion& occasion);
  void AddThread(ThreadState& thread, const Occasion& occasion);
  void AddFunctions();
  void AddSymbols(const Module& module);
  FunctionKey Mentioned(FunctionKey function);
  [[nodiscard]] bool IsMentioned(FunctionKey function) const;

  Run run_;
  const Controller& controller_;
  std::string host_;
  std::string command_line_;
  uint32_t pid_ = 0;
  uint32_t parent_pid_ = 0;
  uint64_t start_ns_ = 0;
  uint64_t start_unix_ns_ = 0;
  uint64_t writing_ns_ = 0;
  format::UsageRecord usage_at_start_{};  // It goes on through exec, so it may hold another program's.
  bool is_forked_ = false;

  Table<Mention>* mentions_ = nullptr;  // The functions that need names.
  Unwinder* unwinder_;
  StackBuffer* stack_;
  format::Writer* writer_;
  long file_ = -1;
  long write_result_ = 0;
  double ns_per_tick_ = 1;
  uint64_t now_ticks_ = 0;
};

}  // namespace flip::runtime
