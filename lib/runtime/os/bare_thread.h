#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/os/kept_file.h"

namespace flip::runtime {

// A kernel thread that glibc does not know of, so its job must use no lock, heap, libc or thread-local
// storage. It has a descriptor table of its own, so the program can neither see nor close its files.
//
// It can be ended and started again. Each time it gets the rights, the root and the namespaces of the thread
// that starts it, and keeps one file from before. Callers take turns, with signals blocked.
class BareThread {
 public:
  class Job {
   public:
    // Returns once is_ending() holds.
    virtual void Run() = 0;
    // Makes Run() look at that. It is called on another thread.
    virtual void Wake() = 0;

   protected:
    ~Job() = default;
  };

  BareThread(const char* name, size_t stack_bytes, Job& job, KeptFile& file)
      : name_(name), stack_bytes_(stack_bytes), job_(job), file_(file) {}

  // Returns 0 or the negated error number. Signals stay blocked in the thread.
  long Start();
  // Returns when the kernel no longer counts the thread.
  void End();
  void ForgetInChild() { tid_ = 0; }

  [[nodiscard]] bool is_running() const { return tid_ != 0; }
  [[nodiscard]] bool is_ending() const { return handover_ != nullptr; }

 private:
  enum Stage : uint32_t { kHoldsDescriptors, kWorking, kDone };

  static int Begin(void* self);
  void Enter(Stage stage);

  const char* name_;
  size_t stack_bytes_;
  Job& job_;
  KeptFile& file_;
  char* stack_ = nullptr;
  std::atomic<int> tid_ = 0;
  std::atomic<uint32_t> stage_ = kDone;
  std::atomic<const FileHandover*> handover_ = nullptr;
};

// The end of a message about a failed Start().
std::string_view WhyNoThread(long result);

}  // namespace flip::runtime
