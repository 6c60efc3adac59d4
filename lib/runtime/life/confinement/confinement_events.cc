#include "runtime/life/confinement/confinement_events.h"

#include <grp.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include <cstdarg>
#include <string_view>

#include "runtime/life/confinement/making_way.h"
#include "runtime/os/real_functions.h"

#if defined(__x86_64__)
#include <asm/prctl.h>
#endif

namespace flip::runtime {
namespace {

// Older headers lack these. The numbers of new system calls are the same on every processor.
constexpr long kLandlockRestrictSelf = 446;
constexpr long kSetSecurityAttribute = 460;
constexpr int kSetSyscallUserDispatch = 59;
constexpr unsigned kFilterWithListener = 1U << 3;

// These change the calling thread alone, or need it to be the only one.
bool NeedsOwnThreadsGone(const SystemCall& call) {
  const auto first = static_cast<int>(call.arguments[0]);
  switch (call.number) {
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setfsuid:
    case SYS_setfsgid:
    case SYS_setgroups:
    case SYS_capset:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_setns:
    case kLandlockRestrictSelf:
    case kSetSecurityAttribute:
      return true;
    case SYS_unshare:
      return (first & ~(CLONE_FILES | CLONE_FS)) != 0;
    case SYS_keyctl:
      return first == KEYCTL_JOIN_SESSION_KEYRING;
    case SYS_prctl:
      return first == PR_SET_NO_NEW_PRIVS || first == PR_CAPBSET_DROP || first == PR_SET_SECUREBITS ||
             first == PR_SET_SPECULATION_CTRL ||
             (first == PR_CAP_AMBIENT && call.arguments[1] != PR_CAP_AMBIENT_IS_SET);
    default:
      return false;
  }
}

// What the program does, if FLIP cannot work after it. Libraries probe for seccomp with calls that must fail.
std::string_view DeedThatForbidsFlip(const SystemCall& call) {
  constexpr std::string_view kFilters = "limits its system calls with seccomp";
  const auto first = static_cast<int>(call.arguments[0]);
  const auto second = static_cast<int>(call.arguments[1]);
  const bool has_filter = call.arguments[2] != 0;
  if (call.number == SYS_seccomp) {
    const bool is_strict = first == SECCOMP_SET_MODE_STRICT && second == 0 && !has_filter;
    return is_strict || (first == SECCOMP_SET_MODE_FILTER && has_filter) ? kFilters : "";
  }
#if defined(__x86_64__)
  if (call.number == SYS_arch_prctl && first == ARCH_SET_GS) return "uses the register %gs itself";
#endif
  if (call.number != SYS_prctl) return "";
  if (first == PR_SET_SECCOMP)
    return second == SECCOMP_MODE_STRICT || (second == SECCOMP_MODE_FILTER && has_filter) ? kFilters : "";
  if (first == PR_SET_TSC && second == PR_TSC_SIGSEGV) return "forbids reading the clock with PR_SET_TSC";
  if (first == kSetSyscallUserDispatch && second != 0) return "handles its own system calls";
  return "";
}

// seccomp() names the thread that could not follow, or returns a listener.
bool HasFailed(const SystemCall& call, long result) {
  return result < 0 || (result > 0 && (call.arguments[1] & kFilterWithListener) == 0);
}

template <typename... Arguments>
auto WithoutOwnThreads(int (*change)(Arguments...), std::type_identity_t<Arguments>... arguments) {
  EndOwnThreads();
  const int result = change(arguments...);
  RestartOwnThreads();
  return result;
}

}  // namespace

bool Confines(const SystemCall& call) {
  return NeedsOwnThreadsGone(call) || !DeedThatForbidsFlip(call).empty();
}

long MakeWayFor(const SystemCall& call, long (*perform)(const SystemCall&)) {
  const std::string_view deed = DeedThatForbidsFlip(call);
  if (deed.empty()) {
    EndOwnThreads();
  } else {
    StepAside(deed);
  }
  const long result = perform(call);
  if (deed.empty()) {
    RestartOwnThreads();
  } else if (HasFailed(call, result)) {
    StepBackIn();
  }
  return result;
}

FLIP_EXPORT int prctl(int option, ...) noexcept {
  va_list rest;
  va_start(rest, option);
  const SystemCall call{
      SYS_prctl, {option, va_arg(rest, long), va_arg(rest, long), va_arg(rest, long), va_arg(rest, long)}};
  va_end(rest);
  const auto perform = [](const SystemCall& call) -> long {
    const auto& [option, a, b, c, d, unused] = call.arguments;
    return Real().prctl(static_cast<int>(option), a, b, c, d);
  };
  return static_cast<int>(Confines(call) ? MakeWayFor(call, perform) : perform(call));
}

#if defined(__x86_64__)
FLIP_EXPORT int arch_prctl(int code, unsigned long address) noexcept {
  return static_cast<int>(syscall(SYS_arch_prctl, code, address));
}
#endif

FLIP_EXPORT int unshare(int flags) noexcept {
  return Confines({SYS_unshare, {flags}}) ? WithoutOwnThreads(Real().unshare, flags) : Real().unshare(flags);
}

FLIP_EXPORT int setns(int file, int kinds) noexcept { return WithoutOwnThreads(Real().setns, file, kinds); }
FLIP_EXPORT int chroot(const char* path) noexcept { return WithoutOwnThreads(Real().chroot, path); }

FLIP_EXPORT int pivot_root(const char* root, const char* old_root) noexcept {
  return WithoutOwnThreads(Real().pivot_root, root, old_root);
}

FLIP_EXPORT int capset(void* header, const void* sets) noexcept {
  return WithoutOwnThreads(Real().capset, header, sets);
}

FLIP_EXPORT int setuid(uid_t user) noexcept { return WithoutOwnThreads(Real().setuid, user); }
FLIP_EXPORT int setgid(gid_t group) noexcept { return WithoutOwnThreads(Real().setgid, group); }
FLIP_EXPORT int seteuid(uid_t user) noexcept { return WithoutOwnThreads(Real().seteuid, user); }
FLIP_EXPORT int setegid(gid_t group) noexcept { return WithoutOwnThreads(Real().setegid, group); }
FLIP_EXPORT int setfsuid(uid_t user) noexcept { return WithoutOwnThreads(Real().setfsuid, user); }
FLIP_EXPORT int setfsgid(gid_t group) noexcept { return WithoutOwnThreads(Real().setfsgid, group); }

FLIP_EXPORT int setreuid(uid_t real, uid_t effective) noexcept {
  return WithoutOwnThreads(Real().setreuid, real, effective);
}

FLIP_EXPORT int setregid(gid_t real, gid_t effective) noexcept {
  return WithoutOwnThreads(Real().setregid, real, effective);
}

FLIP_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  return WithoutOwnThreads(Real().setresuid, real, effective, saved);
}

FLIP_EXPORT int setresgid(gid_t real, gid_t effective, gid_t saved) noexcept {
  return WithoutOwnThreads(Real().setresgid, real, effective, saved);
}

FLIP_EXPORT int setgroups(size_t count, const gid_t* groups) noexcept {
  return WithoutOwnThreads(Real().setgroups, count, groups);
}

// glibc's calls its own setgroups().
FLIP_EXPORT int initgroups(const char* user, gid_t group) {
  return WithoutOwnThreads(Real().initgroups, user, group);
}

}  // namespace flip::runtime
