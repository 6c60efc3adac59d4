// Signals as the kernel sees them; libc refuses to touch the one that FLIP uses. Usable from any context.
#pragma once

#include <csignal>
#include <cstdint>

#include "runtime/os/system.h"

namespace flip::runtime {

// glibc keeps this signal for itself (SIGSETXID) and takes it out of every set that a program passes in. So
// the program cannot block it, wait for it or handle it, and has every ordinary signal to itself.
inline constexpr int kTickSignal = 33;

using SignalSet = uint64_t;
inline constexpr SignalSet kAllSignals = ~SignalSet{0};
constexpr SignalSet SetOf(int signal) { return SignalSet{1} << (signal - 1); }
// For code that may wait for a lock of glibc's: setuid() holds one until every thread has handled
// kTickSignal.
inline constexpr SignalSet kAllButTick = ~SetOf(kTickSignal);

using SignalHandler = void (*)(int, siginfo_t*, void*);

struct SignalAction {
  SignalHandler handler = nullptr;  // Null is SIG_DFL.
  uint64_t flags = 0;
  void (*restorer)() = nullptr;
  SignalSet mask = 0;

  [[nodiscard]] bool IsDefault() const { return handler == nullptr; }
  [[nodiscard]] bool IsFunction() const { return reinterpret_cast<uintptr_t>(handler) > 1; }
  bool operator==(const SignalAction&) const = default;
};

inline SignalAction GetSignalAction(int signal) {
  SignalAction action;
  Syscall(SYS_rt_sigaction, signal, nullptr, &action, sizeof(SignalSet));
  return action;
}

inline void SetSignalAction(int signal, const SignalAction& action) {
  Syscall(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet));
}

extern "C" void flip_return_from_signal();

// Runs `handler` on the signal stack with all signals blocked.
inline SignalAction ExclusiveAction(SignalHandler handler) {
  SignalAction action{.handler = handler, .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK, .mask = kAllSignals};
  if constexpr (kIsX86_64) {
    constexpr uint64_t kHasRestorer = 0x04000000;
    action.flags |= kHasRestorer;
    action.restorer = flip_return_from_signal;
  }
  return action;
}

// Returns the previous mask. Once FLIP has stepped aside, it only puts back a mask that was changed before.
inline SignalSet ChangeSignalMask(int how, SignalSet set) {
  // Stands for "not changed": no real mask holds SIGKILL. RaiseTick() takes glibc's two signals
  // together to mean that ticks are blocked on purpose.
  constexpr SignalSet kUntouched = SetOf(SIGKILL) | SetOf(kTickSignal) | SetOf(kTickSignal - 1);
  if (how == SIG_SETMASK ? set == kUntouched : HasSteppedAside()) return kUntouched;
  SignalSet previous = 0;
  SyscallEvenAside(SYS_rt_sigprocmask, how, &set, &previous, sizeof set);
  return previous;
}

inline void SendToThread(int tid, const siginfo_t& info) {
  Syscall(SYS_rt_tgsigqueueinfo, ProcessId(), tid, info.si_signo, &info);
}

inline stack_t CurrentSignalStack() {
  stack_t stack{};
  Syscall(SYS_sigaltstack, nullptr, &stack);
  return stack;
}

inline bool HasSignalStack() { return (CurrentSignalStack().ss_flags & SS_DISABLE) == 0; }
inline bool OnSignalStack() {
  return !HasSteppedAside() && (CurrentSignalStack().ss_flags & SS_ONSTACK) != 0;
}

class BlockedSignals {
 public:
  explicit BlockedSignals(SignalSet set = kAllSignals) : previous_(ChangeSignalMask(SIG_BLOCK, set)) {}
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ChangeSignalMask(SIG_SETMASK, previous_); }

  [[nodiscard]] SignalSet previous() const { return previous_; }

 private:
  SignalSet previous_;
};

}  // namespace flip::runtime
