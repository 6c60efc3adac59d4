// What each thread of a process is there for, by who started it and whether it ran the program's code.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/records.h"

namespace flip::format {
struct ProcessFile;
struct Thread;
}  // namespace flip::format

namespace flip::analysis {

struct ThreadRole {
  // A process's threads are numbered in this order, so that OpenMP's have the numbers that OpenMP gives them.
  enum class Kind : uint8_t {
    kMain,
    kOpenMpWorker,
    kProgram,  // Any other that the program started, or that ran its code.
    kHelper,   // A library started it for work of its own. Its sleep is no part of the run's time.
  };

  Kind kind = Kind::kMain;
  std::string owner{};  // Of a helper: "MPI", or the library's file name.

  // "main thread", "OpenMP worker 1", "thread 4", "MPI's helper" or "libcuda.so.1's helper".
  [[nodiscard]] std::string Name(uint32_t number) const;
  [[nodiscard]] bool is_helper() const { return kind == Kind::kHelper; }
  auto operator<=>(const ThreadRole&) const = default;
};

class ThreadRoles {
 public:
  explicit ThreadRoles(const format::ProcessFile& file);

  [[nodiscard]] ThreadRole Of(const format::Thread& thread) const;

 private:
  const format::ProcessFile& file_;
  std::vector<format::FunctionKey> idle_labels_;
};

// Empty unless the thread is a helper.
std::optional<ThreadRole> AsHelper(const format::ProcessFile& file, const format::Thread& thread);

// A helper that has used next to no CPU time. It is no location in an export.
bool IsIdleHelper(const format::ProcessFile& file, const format::Thread& thread);

// By its path or file name.
bool IsOpenMpRuntime(const std::string& module);

// Puts the threads in the order of their numbers: by role, and then by starting.
void NumberThreads(format::ProcessFile& file);

}  // namespace flip::analysis
