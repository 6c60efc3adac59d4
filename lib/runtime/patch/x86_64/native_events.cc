// Called by fast_path.S for the events that it does not handle itself.

#include "runtime/patch/x86_64/sled_code.h"
#include "runtime/record/threads/events.h"

namespace flip::runtime {

extern "C" void flip_native_enter(uintptr_t sp, FunctionId function, uintptr_t fp) {
  const Registers caller{.pc = *reinterpret_cast<const uintptr_t*>(sp), .sp = sp + kPushedByCall, .fp = fp};
  const EntryRegisters entry{.registers = caller, .in_caller = true};
  if (ThreadState* thread = EventThread()) OnEnter(*thread, function, sp, &entry);
}

extern "C" void flip_native_exit(uintptr_t sp) {
  if (current_thread != nullptr) OnExit(*current_thread, sp);
}

extern "C" void flip_native_tail_exit(uintptr_t sp) {
  const uintptr_t target = *reinterpret_cast<const uintptr_t*>(sp - kTailStubStep);
  if (current_thread != nullptr) OnExit(*current_thread, sp, target);
}

}  // namespace flip::runtime
