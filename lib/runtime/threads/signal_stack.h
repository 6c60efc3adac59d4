#pragma once

#include <csignal>

namespace flip::runtime {

// A thread's alternate signal stack. It keeps ticks off small thread stacks, and lets FLIP save the profile
// after a stack overflow. The program sees only the stack that it has set itself. Usable from any context.
class SignalStack {
 public:
  // For the calling thread. The memory is kept for the next thread that uses this object.
  void Install();
  void ForgetThread() { installed_ = false; }

  // sigaltstack() as the program sees it. Returns 0 or the negated error number.
  long Exchange(const stack_t* wanted, stack_t* previous);

 private:
  void StandInIfNeeded();

  void* memory_ = nullptr;
  bool installed_ = false;
  stack_t programs_{};  // What the program has set, while ours stands in for it.
};

// Call once, before any Install().
void MeasureSignalFrame();

}  // namespace flip::runtime
