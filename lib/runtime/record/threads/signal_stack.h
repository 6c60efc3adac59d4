#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <optional>

namespace flip::runtime {

// A thread's alternate signal stack. It keeps ticks off small thread stacks, and lets FLIP save the profile
// after a stack overflow. It stands in for the program's too, which a tick could overflow, or find freed.
// The program sees only the stack that it has set itself. Usable from any context.
class SignalStack {
 public:
  // For the calling thread. The memory is kept for the next thread that uses this object.
  void Install();
  // Takes the memory now, from any thread, and as part of its neighbours' mapping.
  void ReserveWithoutGuard();
  // Gives the calling thread the program's stack back.
  void Withdraw();
  void ForgetThread() { installed_ = false; }

  // sigaltstack() as the program sees it. Returns 0 or the negated error number.
  long Exchange(const stack_t* wanted, stack_t* previous);

  // Where the kernel, left to itself, would have put the frame of a handler that asks for the signal stack.
  // Empty if that is where it is, or if the program's stack has no room for FLIP's part.
  [[nodiscard]] std::optional<uintptr_t> TopFor(const ucontext_t& interrupted) const;

  // The kernel knows the program's stack while a handler runs on it, as longjmp's checks require. The first
  // returns whether the caller is such a handler, which must then end with the second.
  [[nodiscard]] bool YieldToHandler() const;
  void StandInAfterHandler();

 private:
  void StandInIfNeeded();

  void* memory_ = nullptr;
  bool installed_ = false;
  stack_t programs_{};  // What the program has set, while ours stands in for it.
};

// The top of the interrupted code's own stack, for a handler.
uintptr_t TopBelow(const ucontext_t& interrupted);

// Call once, before any Install().
void MeasureSignalFrame();

}  // namespace flip::runtime
