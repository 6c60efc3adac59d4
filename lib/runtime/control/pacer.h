#pragma once

#include <atomic>
#include <cstdint>
#include <random>

#include "runtime/control/controller.h"

namespace flip::runtime {

// Gives each busy thread an event, as EventPlan says, and ever new random periods for it. A program can fall
// in step with the kernel's tick, but not with those.
//
// It runs on a bare thread, so the events end whenever that does, and the program has no descriptor of
// theirs.
class Pacer {
 public:
  explicit Pacer(Controller& controller) : controller_(controller) {}

  // When the bare thread begins, and before it ends.
  void Start();
  void Stop();

  [[nodiscard]] uint64_t due_ns() const { return due_ns_; }

  // From any thread.
  void Hurry() { due_ns_ = 0; }
  void ForbidEvents() { is_forbidden_ = true; }  // The next visit ends those that there are.
  [[nodiscard]] bool has_events() const { return events_ > 0; }

  // Returns the CPU time that it took.
  uint64_t Visit();

 private:
  // Returns the CPU time that the thread has used since the last look.
  uint64_t Look(ThreadState& thread, uint64_t now_ns);
  void Renew(ThreadState& thread, const Activity& now, const Activity& lately);
  bool CanOpenEvents();
  void Open(ThreadState& thread, EventPlan plan, const Activity& activity);
  void Close(PacedEvent& paced);

  Controller& controller_;
  std::atomic<uint64_t> due_ns_ = 0;
  uint64_t visited_ns_ = 0;
  uint64_t pause_ns_ = 0;
  std::atomic<uint64_t> events_ = 0;
  uint64_t most_events_ = 0;
  bool is_refused_ = false;
  std::atomic<bool> is_forbidden_ = false;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): Start() seeds it.
};

}  // namespace flip::runtime
