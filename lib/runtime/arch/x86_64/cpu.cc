#include "runtime/arch/cpu.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/auxv.h>

#include <array>

#include "runtime/arch/x86_64/run_apart.h"
#include "runtime/os/system.h"

extern "C" void flip_run_apart(void (*function)(void*), void* argument, void* area, unsigned features);

namespace flip::runtime {
namespace {

constinit bool can_write_base = false;
constinit unsigned features = 0;

}  // namespace

// It is %gs, which the ABI leaves free.
uintptr_t SledBase() {
  uintptr_t base = 0;
  Syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
  return base;
}

void SetSledBase(uintptr_t base) {
  if (can_write_base) {
    asm volatile("wrgsbase %0" : : "r"(base) : "memory");
  } else {
    Syscall(SYS_arch_prctl, ARCH_SET_GS, base);
  }
}

void SpeedUpSledBase() {
  constexpr unsigned long kBaseInstructions = 2;  // HWCAP2_FSGSBASE
  can_write_base = (getauxval(AT_HWCAP2) & kBaseInstructions) != 0;
}

bool CycleCounterIsFit() {
  // The kernel tests the TSC across cores, and withdraws it from this list if it fails.
  std::array<char, 128> buffer;
  const std::string_view sources =
      ReadSmallFile("/sys/devices/system/clocksource/clocksource0/available_clocksource", buffer);
  if (!sources.empty() && !sources.starts_with("tsc ") && sources.find(" tsc ") == std::string_view::npos) {
    return false;
  }
  constexpr unsigned kPowerLeaf = 0x80000007;
  constexpr unsigned kInvariantTsc = 1U << 8;
  unsigned unused = 0;
  unsigned features = 0;
  return sources.starts_with("tsc ") || (__get_cpuid(kPowerLeaf, &unused, &unused, &unused, &features) != 0 &&
                                         (features & kInvariantTsc) != 0);
}

bool HasShadowStack() {
  uint64_t pointer = 0;
  asm volatile("rdsspq %0" : "+r"(pointer));
  return pointer != 0;
}

size_t PrepareToRunApart() {
  constexpr size_t kLegacyBytes = 512;
  constexpr size_t kRegistersAlignment = 64;
  constexpr unsigned kStateLeaf = 0xd;
  constexpr unsigned kAvxState = 6;
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  __cpuid(1, a, b, c, d);
  if ((c & bit_OSXSAVE) == 0) return kLegacyBytes;
  asm("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  features = FLIP_HAS_XSAVE | ((a & kAvxState) == kAvxState ? FLIP_HAS_AVX : 0);
  __cpuid_count(kStateLeaf, 0, a, b, c, d);
  const size_t bytes = (b + kRegistersAlignment - 1) / kRegistersAlignment * kRegistersAlignment;
  __cpuid_count(kStateLeaf, 1, a, b, c, d);
  if ((a & bit_XSAVEC) != 0) features |= FLIP_HAS_XSAVEC;
  return bytes;
}

void RunApart(void (*function)(void*), void* argument, void* area) {
  flip_run_apart(function, argument, area, features);
}

}  // namespace flip::runtime
