// What the portable part of the runtime needs to know about the processor. Usable from any context.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace flip::runtime {

struct Registers {
  uintptr_t pc = 0;
  uintptr_t sp = 0;
  uintptr_t fp = 0;
  uintptr_t link = 0;  // The return address, on processors that keep it in a register.
};

inline uintptr_t ThreadPointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

// The register through which counted sleds and the fast path reach the thread's state.
uintptr_t SledBase();
void SetSledBase(uintptr_t base);
// From now on SetSledBase() makes no system call, if the processor allows.
void SpeedUpSledBase();

// Whether ReadCycleCounter() runs steadily, and alike on every core.
bool CycleCounterIsFit();
bool HasShadowStack();

// RunApart() saves every register at `area`, and calls `function` on the stack below that. The first, to be
// called once, returns the size of an area.
size_t PrepareToRunApart();
void RunApart(void (*function)(void*), void* argument, void* area);

}  // namespace flip::runtime

#if defined(__x86_64__)
#include "runtime/arch/x86_64/cpu.h"
#elif defined(__aarch64__)
#include "runtime/arch/aarch64/cpu.h"
#else
#error "FLIP's runtime supports x86-64 and AArch64; a port adds a folder beside theirs"
#endif
