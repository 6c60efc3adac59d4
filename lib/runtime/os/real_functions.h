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

struct RealFunctions {
  int (*pthread_create)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) noexcept;
  int (*thrd_create)(thrd_t*, thrd_start_t, void*);
  int (*timer_create)(clockid_t, sigevent*, timer_t*);
  int (*mq_notify)(mqd_t, const sigevent*);
  decltype(&::posix_spawn) posix_spawn;
  decltype(&::posix_spawnp) posix_spawnp;
  int (*dlclose)(void*);
  int (*sigaction)(int, const struct sigaction*, struct sigaction*);
  sighandler_t (*signal)(int, sighandler_t);
  sighandler_t (*sysv_signal)(int, sighandler_t);
  void (*exit_now)(int);
  int (*execve)(const char*, char* const*, char* const*);
  int (*execvpe)(const char*, char* const*, char* const*);
  int (*fexecve)(int, char* const*, char* const*);
  int (*setuid)(uid_t);
  int (*setgid)(gid_t);
  int (*seteuid)(uid_t);
  int (*setegid)(gid_t);
  int (*setfsuid)(uid_t);
  int (*setfsgid)(gid_t);
  int (*setreuid)(uid_t, uid_t);
  int (*setregid)(gid_t, gid_t);
  int (*setresuid)(uid_t, uid_t, uid_t);
  int (*setresgid)(gid_t, gid_t, gid_t);
  int (*setgroups)(size_t, const gid_t*);
  int (*initgroups)(const char*, gid_t);
  int (*capset)(void*, const void*);
  int (*chroot)(const char*);
  int (*pivot_root)(const char*, const char*);
  int (*unshare)(int);
  int (*setns)(int, int);
  int (*prctl)(int, ...);
  int (*clone)(int (*)(void*), void*, int, void*, ...);
  pid_t (*bare_fork)();
#if __GLIBC_PREREQ(2, 35)
  int (*find_object)(void*, dl_find_object*);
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
