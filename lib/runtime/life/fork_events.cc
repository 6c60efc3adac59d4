#include "runtime/life/fork_events.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <cstdarg>

#include "runtime/life/fatal_signals.h"
#include "runtime/life/making_way.h"
#include "runtime/life/process_events.h"
#include "runtime/life/profiler.h"
#include "runtime/life/real_functions.h"
#include "runtime/life/signal_actions.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

void (*reset_modules_in_child)() = nullptr;

struct ForkState {
  SignalSet signal_mask;
  Profiler* locked_profiler;
};
constinit thread_local ForkState fork_state [[gnu::tls_model("initial-exec")]]{};

// The child must not inherit code that is half patched.
void BeforeFork() {
  fork_state.signal_mask = ChangeSignalMask(SIG_BLOCK, kAllSignals);
  MakingWayMutex().lock();
  fork_state.locked_profiler = Profiler::Get();
  if (fork_state.locked_profiler != nullptr) fork_state.locked_profiler->patcher().mutex().lock();
  RememberRegionsForChild();
}

void AfterFork() {
  if (Profiler* profiler = fork_state.locked_profiler) {
    profiler->patcher().mutex().unlock();
    profiler->snapshots().WarnIfChildrenCannotWrite();
  }
  MakingWayMutex().unlock();
  ChangeSignalMask(SIG_SETMASK, fork_state.signal_mask);
}

void AfterForkInChild() {
  reset_modules_in_child();
  ResetSignalActionsInChild();
  if (HasSteppedAside()) {
    StayAsideInChild();
    return AfterFork();
  }
  const int programs_errno = errno;
  PrepareToMakeWay();
  ResetFatalSignalsInChild();
  BeginThreadInChild();
  InheritRegions();
  if (Profiler* profiler = Profiler::Get()) profiler->RestartInChild();
  errno = programs_errno;
  ChangeSignalMask(SIG_SETMASK, fork_state.signal_mask);
}

struct CloneStart {
  int (*function)(void*);
  void* argument;
};

// glibc ends this thread by a raw system call.
int RunClone(void* start) {
  const auto [function, argument] = *static_cast<CloneStart*>(start);
  EndBareFork(0);
  const int status = function(argument);
  BeforeRawThreadExit();
  return status;
}

// Returns 0 or the error number.
int SilenceStandardStreams() {
  const int file = open("/dev/null", O_RDWR);
  if (file < 0) return errno;
  struct stat status{};
  const bool is_null =
      fstat(file, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
  for (int stream = STDIN_FILENO; is_null && stream <= STDERR_FILENO; ++stream) dup2(file, stream);
  if (!is_null || file > STDERR_FILENO) close(file);
  return is_null ? 0 : ENODEV;
}

}  // namespace

void WatchForks(void (*reset_in_child)()) {
  reset_modules_in_child = reset_in_child;
  pthread_atfork(BeforeFork, AfterFork, AfterForkInChild);
}

bool ClonesLikeFork(uint64_t flags) {
  return (flags & (CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_SETTLS)) == 0;
}

void BeginBareFork() {
  if (reset_modules_in_child != nullptr) BeforeFork();
}

void EndBareFork(long result) {
  if (reset_modules_in_child != nullptr) result == 0 ? AfterForkInChild() : AfterFork();
}

#if __GLIBC_PREREQ(2, 34)
FLIP_EXPORT pid_t _Fork() noexcept {
  BeginBareFork();
  const pid_t result = Real().bare_fork();
  EndBareFork(result);
  return result;
}
#endif

FLIP_EXPORT int clone(int (*function)(void*), void* stack, int flags, void* argument, ...) noexcept {
  va_list rest;
  va_start(rest, argument);
  auto* parents_tid = va_arg(rest, pid_t*);
  void* storage = va_arg(rest, void*);
  auto* childs_tid = va_arg(rest, pid_t*);
  va_end(rest);
  if (function == nullptr || !ClonesLikeFork(flags))
    return Real().clone(function, stack, flags, argument, parents_tid, storage, childs_tid);
  CloneStart start{function, argument};
  BeginBareFork();
  const int result = Real().clone(RunClone, stack, flags, &start, parents_tid, storage, childs_tid);
  EndBareFork(result);
  return result;
}

// glibc's ends the parent without passing the interposer of _exit().
FLIP_EXPORT int daemon(int keeps_directory, int keeps_streams) noexcept {
  const pid_t child = fork();
  if (child > 0) {
    SaveAtExit();
    SyscallEvenAside(SYS_exit_group, 0);
  }
  if (child < 0 || setsid() < 0) return -1;
  if (keeps_directory == 0) SyscallEvenAside(SYS_chdir, "/");
  return static_cast<int>(AsLibcResult(keeps_streams == 0 ? -SilenceStandardStreams() : 0));
}

}  // namespace flip::runtime
