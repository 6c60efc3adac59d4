#include "runtime/os/real_functions.h"

#include <gnu/lib-names.h>
#include <link.h>

#include <cerrno>
#include <string_view>

#include "runtime/arch/cpu.h"

namespace flip::runtime {
namespace {

template <typename Function>
void LookUp(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Before glibc 2.36, dlsym finds the oldest version, which behaves differently (glibc bug 14932). dlvsym
// alone would pass over a preloaded replacement.
template <typename Function>
void LookUpCurrent(Function*& function, const char* name, const char* version) {
  LookUp(function, name);
  if (kIsX86_64 && reinterpret_cast<void*>(function) == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
    function = reinterpret_cast<Function*>(dlvsym(RTLD_NEXT, name, version));
}

RealFunctions LookUpAll() {
  RealFunctions real{};
  LookUp(real.pthread_create, "pthread_create");
  LookUp(real.thrd_create, "thrd_create");
  LookUpCurrent(real.timer_create, "timer_create", "GLIBC_2.3.3");
  LookUp(real.mq_notify, "mq_notify");
  LookUpCurrent(real.posix_spawn, "posix_spawn", "GLIBC_2.15");
  LookUpCurrent(real.posix_spawnp, "posix_spawnp", "GLIBC_2.15");
  LookUp(real.dlclose, "dlclose");
  LookUp(real.sigaction, "sigaction");
  LookUp(real.signal, "signal");
  LookUp(real.sysv_signal, "sysv_signal");
  LookUp(real.exit_now, "_exit");
  LookUp(real.execve, "execve");
  LookUp(real.execvpe, "execvpe");
  LookUp(real.fexecve, "fexecve");
  LookUp(real.setuid, "setuid");
  LookUp(real.setgid, "setgid");
  LookUp(real.seteuid, "seteuid");
  LookUp(real.setegid, "setegid");
  LookUp(real.setfsuid, "setfsuid");
  LookUp(real.setfsgid, "setfsgid");
  LookUp(real.setreuid, "setreuid");
  LookUp(real.setregid, "setregid");
  LookUp(real.setresuid, "setresuid");
  LookUp(real.setresgid, "setresgid");
  LookUp(real.setgroups, "setgroups");
  LookUp(real.initgroups, "initgroups");
  LookUp(real.capset, "capset");
  LookUp(real.chroot, "chroot");
  LookUp(real.pivot_root, "pivot_root");
  LookUp(real.unshare, "unshare");
  LookUp(real.setns, "setns");
  LookUp(real.prctl, "prctl");
  LookUp(real.clone, "clone");
  LookUp(real.bare_fork, "_Fork");
#if __GLIBC_PREREQ(2, 35)
  LookUp(real.find_object, "_dl_find_object");
#endif
  real_syscall = reinterpret_cast<RealSyscall>(dlsym(RTLD_NEXT, "syscall"));
  return real;
}

}  // namespace

const RealFunctions& Real() {
  static const RealFunctions real = LookUpAll();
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
