// What the portable part of the runtime needs to know about the processor. Usable from any context.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace flip::runtime {

struct Registers {
  uintptr_t pc = 0;
  uintptr_t sp = 0;
  uintptr_t fp = 0;
  uintptr_t link = 0;  // The return address, on processors that keep it in a register.
};

inline uintptr_t ThreadPointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

#if defined(__x86_64__)

inline constexpr unsigned kDwarfFp = 6;
inline constexpr unsigned kDwarfSp = 7;
inline constexpr int kPushedByCall = 8;

inline Registers RegistersOf(const mcontext_t& context) {
  return {.pc = static_cast<uintptr_t>(context.gregs[REG_RIP]),
          .sp = static_cast<uintptr_t>(context.gregs[REG_RSP]),
          .fp = static_cast<uintptr_t>(context.gregs[REG_RBP])};
}

inline long KernelCall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

// Rounding mode, traps and sticky flags.
using FloatState = uint32_t;
inline constexpr FloatState kDefaultFloatState = 0x1f80;
inline FloatState ExchangeFloatState(FloatState state) {
  FloatState previous = 0;
  asm volatile("stmxcsr %0; ldmxcsr %1" : "=m"(previous) : "m"(state) : "memory");
  return previous;
}

#elif defined(__aarch64__)

inline constexpr unsigned kDwarfFp = 29;
inline constexpr unsigned kDwarfSp = 31;
inline constexpr int kPushedByCall = 0;

inline Registers RegistersOf(const mcontext_t& context) {
  return {.pc = context.pc, .sp = context.sp, .fp = context.regs[29], .link = context.regs[30]};
}

inline long KernelCall(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

struct FloatState {
  uint64_t control = 0;
  uint64_t status = 0;
};
inline constexpr FloatState kDefaultFloatState;
inline FloatState ExchangeFloatState(FloatState state) {
  FloatState previous;
  asm volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, %2; msr fpsr, %3"
               : "=&r"(previous.control), "=&r"(previous.status)
               : "r"(state.control), "r"(state.status)
               : "memory");
  return previous;
}

#else
#error "FLIP's runtime supports x86-64 and AArch64; a port adds a section to this file"
#endif

}  // namespace flip::runtime
