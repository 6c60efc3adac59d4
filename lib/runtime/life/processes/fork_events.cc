#include "runtime/life/processes/fork_events.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <cstdarg>
#include <mutex>

#include "runtime/life/confinement/making_way.h"
#include "runtime/life/loading/module_events.h"
#include "runtime/life/processes/process_events.h"
#include "runtime/life/profiler.h"
#include "runtime/life/signals/fatal_signals.h"
#include "runtime/life/signals/signal_actions.h"
#include "runtime/os/real_functions.h"

namespace flip::runtime {
namespace {

constinit bool is_watching = false;

// No child may inherit code that is half patched. Forks share the locks: fork() holds them while it waits for
// malloc's, whose holder may be in a signal handler that calls _Fork().
class ForkLocks {
 public:
  void Join() {
    const std::lock_guard lock(mutex_);
    if (forks_++ > 0) return;
    MakingWayMutex().lock();
    profiler_ = Profiler::Get();
    if (profiler_ != nullptr) profiler_->patcher().mutex().lock();
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--forks_ > 0) return;
    if (profiler_ != nullptr) profiler_->patcher().mutex().unlock();
    MakingWayMutex().unlock();
  }

  void LeaveInChild() {
    mutex_.ResetInChild();
    forks_ = 1;
    Leave();
  }

 private:
  Mutex mutex_;
  unsigned forks_ = 0;
  Profiler* profiler_ = nullptr;
};

constinit ForkLocks fork_locks;
// Calls of fork() take turns, or a stream of them would never let go of the locks.
constinit Mutex fork_turn;
constinit thread_local SignalSet programs_mask [[gnu::tls_model("initial-exec")]] = 0;

void BeforeFork(Mutex* turn) {
  programs_mask = ChangeSignalMask(SIG_BLOCK, kAllSignals);
  if (turn != nullptr) turn->lock();
  fork_locks.Join();
  TellServices<&Service::before_fork>();
}

void AfterFork(Mutex* turn) {
  fork_locks.Leave();
  if (turn != nullptr) turn->unlock();
  if (Profiler* profiler = Profiler::Get()) profiler->snapshots().WarnIfChildrenCannotWrite();
  ChangeSignalMask(SIG_SETMASK, programs_mask);
}

void AfterForkInChild() {
  fork_turn.ResetInChild();
  fork_locks.LeaveInChild();
  ResetLoadingInChild();
  ResetSignalActionsInChild();
  if (HasSteppedAside()) {
    StayAsideInChild();
  } else {
    const KeptProgramState kept;
    PrepareToMakeWay();
    ResetFatalSignalsInChild();
    BeginThreadInChild();
    if (Profiler* profiler = Profiler::Get()) profiler->RestartInChild();
  }
  ChangeSignalMask(SIG_SETMASK, programs_mask);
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

void WatchForks() {
  is_watching = true;
  pthread_atfork([] { BeforeFork(&fork_turn); }, [] { AfterFork(&fork_turn); }, AfterForkInChild);
}

bool ClonesLikeFork(uint64_t flags) {
  return (flags & (CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_SETTLS)) == 0;
}

void BeginBareFork() {
  if (is_watching) BeforeFork(nullptr);
}

void EndBareFork(long result) {
  if (is_watching) result == 0 ? AfterForkInChild() : AfterFork(nullptr);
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
