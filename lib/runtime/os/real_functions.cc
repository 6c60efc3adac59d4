#include "runtime/os/real_functions.h"

#include <gnu/lib-names.h>
#include <link.h>

#include <cerrno>
#include <string_view>

#include "runtime/arch/cpu.h"

namespace flip::runtime {

// Before glibc 2.36, dlsym finds the oldest version, which behaves differently (glibc bug 14932). dlvsym
// alone would pass over a preloaded replacement.
NextDefinition::NextDefinition(const char* name, const char* version) : address_(dlsym(RTLD_NEXT, name)) {
  if (kIsX86_64 && version != nullptr && address_ == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
    address_ = dlvsym(RTLD_NEXT, name, version);
}

const RealFunctions& Real() {
  static const RealFunctions real = [] {
    const RealFunctions found;
    real_syscall = static_cast<RealSyscall>(NextDefinition("syscall"));
    return found;
  }();
  return real;
}

long AsLibcResult(long result) {
  constexpr long kLargestError = 4095;
  if (result >= 0 || result < -kLargestError) return result;
  errno = static_cast<int>(-result);
  return -1;
}

bool InterposersAreInFront() {
  // The loader searches objects in the order of this list.
  for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next) {
    if (object->l_ld == _DYNAMIC) return true;
    if (std::string_view(object->l_name).ends_with("/" LIBC_SO)) return false;
  }
  return false;
}

}  // namespace flip::runtime
