#include "runtime/threads/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

#include "runtime/metrics/metrics.h"
#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

// Only touched pages count. It is roomy because the program's SA_ONSTACK handlers may run on it too.
constexpr size_t kStackBytes = size_t{1} << 20;
constexpr size_t kTickHandlerBytes = 4096;

constinit size_t signal_frame_bytes = 0;

}  // namespace

void MeasureSignalFrame() { signal_frame_bytes = std::max<size_t>(getauxval(AT_MINSIGSTKSZ), 3072); }

void SignalStack::Install() {
  if (memory_ == nullptr) {
    memory_ = ReservePages(kStackBytes);
    if (memory_ == nullptr) return;
    Syscall(SYS_mprotect, memory_, PageSize(), PROT_NONE);
    // A tick reads the counters before it can discount its own page faults.
    const uintptr_t top = reinterpret_cast<uintptr_t>(memory_) + kStackBytes;
    if (IsCountingMetrics()) PrepareForWriting(top - signal_frame_bytes - kTickHandlerBytes, top);
  }
  installed_ = true;
  StandInIfNeeded();
}

long SignalStack::Exchange(const stack_t* wanted, stack_t* previous) {
  if (!installed_) return Syscall(SYS_sigaltstack, wanted, previous);
  const BlockedSignals blocked;
  const long result = Syscall(SYS_sigaltstack, wanted, previous);
  if (result == 0 && previous != nullptr && previous->ss_sp == memory_) {
    const bool has_one = (programs_.ss_flags & SS_DISABLE) == 0;
    const int on_stack = has_one ? previous->ss_flags & SS_ONSTACK : 0;
    *previous = programs_;
    previous->ss_flags |= on_stack;
  }
  if (result == 0 && wanted != nullptr) StandInIfNeeded();
  return result;
}

void SignalStack::StandInIfNeeded() {
  const stack_t current = CurrentSignalStack();
  if (current.ss_sp == memory_ || current.ss_size >= signal_frame_bytes + kTickHandlerBytes) return;
  programs_ = current;
  const stack_t ours{.ss_sp = memory_, .ss_flags = 0, .ss_size = kStackBytes};
  Syscall(SYS_sigaltstack, &ours, nullptr);
}

}  // namespace flip::runtime
