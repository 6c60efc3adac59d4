#include "runtime/os/signal_frame.h"

#include <cstring>

#include "runtime/os/valgrind.h"

namespace flip::runtime {

bool CanMoveSignalFrames() { return !IsUnderValgrind(); }

// The frame is a return address, the context, the siginfo and the vector registers, up to the stack's top
// or to what it has interrupted there.
void MoveSignalFrame(uintptr_t top, MovedHandler handler, int signal, siginfo_t* info, ucontext_t* context,
                     SignalSet mask) {
  constexpr uintptr_t kAlignment = 64;  // That of the vector registers.
  const uintptr_t begin = reinterpret_cast<uintptr_t>(context) - kPushedByCall;
  const uintptr_t end = HasEnteredSignalStack(*context)
                            ? reinterpret_cast<uintptr_t>(context->uc_stack.ss_sp) + context->uc_stack.ss_size
                            : RegistersOf(context->uc_mcontext).sp;
  const uintptr_t distance = (top - end) & -kAlignment;
  for (uintptr_t page = (begin + distance) & -PageSize(); page < end + distance; page += PageSize()) {
    if (!IsReadable(page)) return;
  }
  const auto moved = [&]<typename T>(T* pointer) {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + distance);
  };
  std::memcpy(reinterpret_cast<void*>(begin + distance), reinterpret_cast<void*>(begin), end - begin);
  moved(context)->uc_mcontext.fpregs = moved(context->uc_mcontext.fpregs);
  asm volatile("movq %0, %%rsp; jmp *%1"
               :
               : "r"(begin + distance), "r"(handler), "D"(signal), "S"(moved(info)), "d"(moved(context)),
                 "c"(mask)
               : "memory");
  __builtin_unreachable();
}

void ReplaceSignalStackInUse(const stack_t& stack) {
  long number = SYS_sigaltstack;
  uintptr_t no_stack = 0;
  asm volatile("xchgq %1, %%rsp; syscall; xchgq %1, %%rsp"
               : "+a"(number), "+d"(no_stack)
               : "D"(&stack), "S"(0L)
               : "rcx", "r11", "memory");
}

}  // namespace flip::runtime
