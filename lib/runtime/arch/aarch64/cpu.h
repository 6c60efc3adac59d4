// AArch64's part of arch/cpu.h, which includes it.
#pragma once

namespace flip::runtime {

inline constexpr bool kIsX86_64 = false;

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

inline void IncrementInOneStep(uint64_t& count) { __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED); }

// Not ported yet.
inline bool MayComeFromKernel(const mcontext_t& /*context*/) { return true; }
template <unsigned kSleds, size_t kOffset, size_t kStride>
void CountInARow() {}
template <unsigned kSleds>
void IdleInARow() {}
inline bool FollowsCount(uintptr_t /*pc*/) { return false; }
inline uint64_t ReadCycleCounter() { return 0; }
Registers SavedRegisters(uintptr_t /*context*/, auto /*read_word*/) { return {}; }

}  // namespace flip::runtime
