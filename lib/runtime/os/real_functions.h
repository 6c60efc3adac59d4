// The functions that libflip.so's interposers stand in front of.
#pragma once

#include <dlfcn.h>
#include <mqueue.h>
#include <pthread.h>
#include <spawn.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

// Marks a definition that libflip.so exports.
#define FLIP_EXPORT extern "C" [[gnu::visibility("default")]]

namespace flip::runtime {

// What the loader finds behind libflip.so, as a pointer to any function. `version` names libc's current one,
// if it has several.
class NextDefinition {
 public:
  explicit NextDefinition(const char* name, const char* version = nullptr);

  template <typename Function>
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    return reinterpret_cast<Function*>(address_);
  }

 private:
  void* address_;
};

struct RealFunctions {
  int (*pthread_create)(pthread_t*, const pthread_attr_t*, void* (*)(void*),
                        void*) noexcept = NextDefinition("pthread_create");
  int (*thrd_create)(thrd_t*, thrd_start_t, void*) = NextDefinition("thrd_create");
  int (*timer_create)(clockid_t, sigevent*, timer_t*) = NextDefinition("timer_create", "GLIBC_2.3.3");
  int (*mq_notify)(mqd_t, const sigevent*) = NextDefinition("mq_notify");
  decltype(&::posix_spawn) posix_spawn = NextDefinition("posix_spawn", "GLIBC_2.15");
  decltype(&::posix_spawnp) posix_spawnp = NextDefinition("posix_spawnp", "GLIBC_2.15");
  int (*dlclose)(void*) = NextDefinition("dlclose");
  int (*sigaction)(int, const struct sigaction*, struct sigaction*) = NextDefinition("sigaction");
  sighandler_t (*signal)(int, sighandler_t) = NextDefinition("signal");
  sighandler_t (*sysv_signal)(int, sighandler_t) = NextDefinition("sysv_signal");
  void (*exit_now)(int) = NextDefinition("_exit");
  int (*execve)(const char*, char* const*, char* const*) = NextDefinition("execve");
  int (*execvpe)(const char*, char* const*, char* const*) = NextDefinition("execvpe");
  int (*fexecve)(int, char* const*, char* const*) = NextDefinition("fexecve");
  int (*setuid)(uid_t) = NextDefinition("setuid");
  int (*setgid)(gid_t) = NextDefinition("setgid");
  int (*seteuid)(uid_t) = NextDefinition("seteuid");
  int (*setegid)(gid_t) = NextDefinition("setegid");
  int (*setfsuid)(uid_t) = NextDefinition("setfsuid");
  int (*setfsgid)(gid_t) = NextDefinition("setfsgid");
  int (*setreuid)(uid_t, uid_t) = NextDefinition("setreuid");
  int (*setregid)(gid_t, gid_t) = NextDefinition("setregid");
  int (*setresuid)(uid_t, uid_t, uid_t) = NextDefinition("setresuid");
  int (*setresgid)(gid_t, gid_t, gid_t) = NextDefinition("setresgid");
  int (*setgroups)(size_t, const gid_t*) = NextDefinition("setgroups");
  int (*initgroups)(const char*, gid_t) = NextDefinition("initgroups");
  int (*capset)(void*, const void*) = NextDefinition("capset");
  int (*chroot)(const char*) = NextDefinition("chroot");
  int (*pivot_root)(const char*, const char*) = NextDefinition("pivot_root");
  int (*unshare)(int) = NextDefinition("unshare");
  int (*setns)(int, int) = NextDefinition("setns");
  int (*prctl)(int, ...) = NextDefinition("prctl");
  int (*clone)(int (*)(void*), void*, int, void*, ...) = NextDefinition("clone");
  pid_t (*bare_fork)() = NextDefinition("_Fork");
#if __GLIBC_PREREQ(2, 35)
  int (*find_object)(void*, dl_find_object*) = NextDefinition("_dl_find_object");
#endif
};

// The first call, which start-up makes, looks them all up. Later ones are safe in a signal handler.
const RealFunctions& Real();

// Null until then.
using RealSyscall = long (*)(long, ...);
inline constinit std::atomic<RealSyscall> real_syscall = nullptr;

// Turns the kernel's negated error number into -1 and errno.
long AsLibcResult(long result);

// Whether the program's calls reach the interposers. They do not if libflip.so came in through a library.
bool InterposersAreInFront();

}  // namespace flip::runtime
