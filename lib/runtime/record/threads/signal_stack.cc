#include "runtime/record/threads/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

#include "runtime/hooks/service.h"
#include "runtime/os/signal_frame.h"
#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

// Only touched pages count. It is roomy because the program's SA_ONSTACK handlers may run on it too.
constexpr size_t kStackBytes = size_t{1} << 20;
constexpr size_t kTickHandlerBytes = 4096;

constinit size_t signal_frame_bytes = 0;

bool IsRoomy(const stack_t& stack) { return stack.ss_size >= signal_frame_bytes + kTickHandlerBytes; }

bool Holds(const stack_t& stack, uintptr_t address) {
  return address - reinterpret_cast<uintptr_t>(stack.ss_sp) < stack.ss_size;
}

}  // namespace

void MeasureSignalFrame() { signal_frame_bytes = std::max<size_t>(getauxval(AT_MINSIGSTKSZ), 3072); }

uintptr_t TopBelow(const ucontext_t& interrupted) {
  constexpr uintptr_t kRedZone = 128;
  return RegistersOf(interrupted.uc_mcontext).sp - kRedZone;
}

void SignalStack::ReserveWithoutGuard() {
  memory_ = ReservePages(kStackBytes);
  // A tick reads the meters before it can discount its own page faults.
  const uintptr_t top = reinterpret_cast<uintptr_t>(memory_) + kStackBytes;
  if (memory_ != nullptr && IsMetered()) PrepareForWriting(top - signal_frame_bytes - kTickHandlerBytes, top);
}

void SignalStack::Install() {
  if (memory_ == nullptr) {
    ReserveWithoutGuard();
    if (memory_ == nullptr) return;
    Syscall(SYS_mprotect, memory_, PageSize(), PROT_NONE);
  }
  installed_ = true;
  StandInIfNeeded();
}

void SignalStack::Withdraw() {
  if (CurrentSignalStack().ss_sp == memory_ && installed_ &&
      Syscall(SYS_sigaltstack, &programs_, nullptr) == 0)
    installed_ = false;
}

long SignalStack::Exchange(const stack_t* wanted, stack_t* previous) {
  if (!installed_) return SyscallEvenAside(SYS_sigaltstack, wanted, previous);
  const BlockedSignals blocked;
  const long result = SyscallEvenAside(SYS_sigaltstack, wanted, previous);
  if (result == 0 && previous != nullptr && previous->ss_sp == memory_) {
    const bool has_one = (programs_.ss_flags & SS_DISABLE) == 0;
    const int on_stack = has_one ? previous->ss_flags & SS_ONSTACK : 0;
    *previous = programs_;
    previous->ss_flags |= on_stack;
  }
  if (result == 0 && wanted != nullptr) StandInIfNeeded();
  return result;
}

std::optional<uintptr_t> SignalStack::TopFor(const ucontext_t& interrupted) const {
  if (interrupted.uc_stack.ss_sp != memory_) return std::nullopt;
  if (programs_.ss_size == 0 || Holds(programs_, RegistersOf(interrupted.uc_mcontext).sp))
    return TopBelow(interrupted);
  if (!IsRoomy(programs_)) return std::nullopt;
  return reinterpret_cast<uintptr_t>(programs_.ss_sp) + programs_.ss_size;
}

bool SignalStack::YieldToHandler() const {
  return installed_ && Holds(programs_, reinterpret_cast<uintptr_t>(__builtin_frame_address(0))) &&
         CurrentSignalStack().ss_sp == memory_ && Syscall(SYS_sigaltstack, &programs_, nullptr) == 0;
}

void SignalStack::StandInAfterHandler() {
  // Returning from the handler restores the mask.
  ChangeSignalMask(SIG_BLOCK, kAllSignals);
  ReplaceSignalStackInUse({.ss_sp = memory_, .ss_flags = 0, .ss_size = kStackBytes});
}

void SignalStack::StandInIfNeeded() {
  const stack_t current = CurrentSignalStack();
  // Only the kernel can honour a flag such as SS_AUTODISARM.
  const bool stays = IsRoomy(current) && (current.ss_flags != 0 || !CanMoveSignalFrames());
  if (current.ss_sp == memory_ || stays) return;
  programs_ = current;
  const stack_t ours{.ss_sp = memory_, .ss_flags = 0, .ss_size = kStackBytes};
  Syscall(SYS_sigaltstack, &ours, nullptr);
}

}  // namespace flip::runtime
