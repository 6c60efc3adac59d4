#include "runtime/life/real_functions.h"

#include <gnu/lib-names.h>
#include <link.h>

#include <string_view>

namespace flip::runtime {
namespace {

template <typename Function>
void LookUp(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Before glibc 2.36, dlsym finds the oldest version, which behaves differently (glibc bug 14932). dlvsym
// alone would pass over a preloaded replacement.
template <typename Function>
void LookUpCurrent(Function*& function, const char* name, [[maybe_unused]] const char* version) {
  LookUp(function, name);
#if defined(__x86_64__)
  if (reinterpret_cast<void*>(function) == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
    function = reinterpret_cast<Function*>(dlvsym(RTLD_NEXT, name, version));
#endif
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
  LookUp(real.execveat, "execveat");
#if __GLIBC_PREREQ(2, 35)
  LookUp(real.find_object, "_dl_find_object");
#endif
  return real;
}

}  // namespace

const RealFunctions& Real() {
  static const RealFunctions real = LookUpAll();
  return real;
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
