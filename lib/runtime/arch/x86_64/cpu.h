// x86-64's part of arch/cpu.h, which includes it.
#pragma once

namespace flip::runtime {

// The native engine, tools and the hooks on raw exits exist only here.
inline constexpr bool kIsX86_64 = true;

inline constexpr unsigned kDwarfFp = 6;
inline constexpr unsigned kDwarfSp = 7;
inline constexpr int kPushedByCall = 8;

inline Registers RegistersOf(const mcontext_t& context) {
  return {.pc = static_cast<uintptr_t>(context.gregs[REG_RIP]),
          .sp = static_cast<uintptr_t>(context.gregs[REG_RSP]),
          .fp = static_cast<uintptr_t>(context.gregs[REG_RBP])};
}

// Whether a signal may have found the thread on its way back from a system call or a fault. The first leaves
// the return address in %rcx, and the second sets the resume flag, as a string instruction also does.
inline bool MayComeFromKernel(const mcontext_t& context) {
  constexpr greg_t kResumeFlag = 1 << 16;
  return context.gregs[REG_RCX] == context.gregs[REG_RIP] || (context.gregs[REG_EFL] & kResumeFlag) != 0;
}

// What as many counted sleds do, on the counters that lie `kStride` bytes apart from `kOffset` on.
template <unsigned kSleds, size_t kOffset, size_t kStride>
void CountInARow() {
  asm volatile(".set .Lat, %c1; .rept %c0; incq %%gs:.Lat; .set .Lat, .Lat + %c2; .endr"
               :
               : "i"(kSleds), "i"(kOffset), "i"(kStride)
               : "memory", "cc");
}

template <unsigned kSleds>
void IdleInARow() {
  asm volatile(".rept %c0; nopw 0x100(%%rax,%%rax); .endr" : : "i"(kSleds));
}

// Whether the instruction before `pc`, which must be readable code, is that of a counted sled.
inline bool FollowsCount(uintptr_t pc) {
  constexpr uintptr_t kBytes = 9;
  constexpr uintptr_t kSmallestPage = 4096;
  return pc % kSmallestPage >= kBytes &&
         __builtin_memcmp(reinterpret_cast<const void*>(pc - kBytes), "\x65\x48\xff\x04", 4) == 0;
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

inline uint64_t ReadCycleCounter() { return __builtin_ia32_rdtsc(); }

// So that a signal handler cannot come between load and store.
inline void IncrementInOneStep(uint64_t& count) { asm volatile("incq %0" : "+m"(count)); }

// From the ucontext_t of a signal frame, which only `read_word` may touch.
template <typename ReadWord>
Registers SavedRegisters(uintptr_t context, ReadWord read_word) {
  const auto saved = [&](int reg) {
    return read_word(context + offsetof(ucontext_t, uc_mcontext.gregs) + reg * sizeof(greg_t));
  };
  return {.pc = saved(REG_RIP), .sp = saved(REG_RSP), .fp = saved(REG_RBP)};
}

}  // namespace flip::runtime
