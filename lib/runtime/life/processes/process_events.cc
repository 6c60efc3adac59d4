#include "runtime/life/processes/process_events.h"

#include <alloca.h>
#include <cxxabi.h>

#include <cstdarg>
#include <cstdlib>

#include "runtime/life/confinement/making_way.h"
#include "runtime/life/processes/first_process.h"
#include "runtime/life/processes/fork_events.h"
#include "runtime/life/processes/preload.h"
#include "runtime/life/processes/unpreload.h"
#include "runtime/life/profiler.h"
#include "runtime/life/signals/fatal_signals.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/tick_signal.h"
#include "runtime/os/warnings.h"

extern "C" int __cxa_at_quick_exit(void (*handler)(void*), void* module);

namespace flip::runtime {
namespace {

using format::Ending;

// A fatal signal that came first decides the exit status, as it would without FLIP.
void SaveLast(Ending ending) {
  WaitIfDying();
  if (Profiler* profiler = Profiler::Get()) profiler->snapshots().Save({.ending = ending, .is_last = true});
  WaitIfDying();
}

bool OtherThreadsAreRunning() {
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (thread != current_thread &&
        (thread->status == ThreadState::Status::kStarting || thread->RunningCpuNs()))
      return true;
  }
  return false;
}

// `exec` takes the environment after the `arguments`.
template <typename Function, typename... Arguments>
int Exec(char* const* environment, Function exec, Arguments... arguments) {
  const auto start = [&](char* const* kept) { return exec(arguments..., kept); };
  // The next program inherits what has made FLIP step aside.
  if (HasSteppedAside()) return StartWithoutFlip(environment, start);
  SaveLast(Ending::kExec);
  DropPendingTicks();  // They would survive, and kill the next program.
  const NextEnvironment next(environment);
  if (next.drops_flip()) ExplainDroppedPreload();
  const int result = next.Use(start);
  if (Profiler* profiler = Profiler::Get())
    profiler->snapshots().Save({});  // It has failed, and the run goes on.
  return result;
}

// For the forms that take a list of arguments. glibc's own would bypass the other interposers.
int ExecList(int (*exec)(const char*, char* const*, char* const*), const char* file, const char* first,
             va_list rest, bool environment_follows) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  char* const* environment = environment_follows ? va_arg(counting, char* const*) : environ;
  va_end(counting);

  // Not the heap: this may be the child of a vfork.
  auto** words = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; ++i) words[i] = va_arg(rest, char*);
  return Exec(environment, exec, file, words);
}

}  // namespace

void WatchProcessEvents() {
  PrepareToMakeWay();
  WatchForks();
  const auto save = [](void*) { SaveAtExit(); };
  // Registered before the loader's handler and tied to no module, so it runs after every destructor.
  abi::__cxa_atexit(save, nullptr, nullptr);
  __cxa_at_quick_exit(save, nullptr);
}

void SaveAtExit() {
  TellServices<&Service::end>();
  SaveLast(Ending::kExit);
  ExplainMissingProfile();
}

// After a raw exit glibc cannot tell which thread is the last, so perhaps none calls exit(). FLIP's own
// threads would then keep the process alive, so they end here.
void BeforeRawThreadExit() {
  ThreadState* thread = current_thread;
  if (!InWatchedProcess() || Profiler::Get() == nullptr || thread == nullptr || thread->tid != ThreadId())
    return;
  {
    const BlockedSignals blocked;
    EndThread(*thread);
  }
  if (OtherThreadsAreRunning()) {
    WarnLater({"a thread has ended by a raw system call, so from there on only exit() saves the profile"});
    Profiler::Get()->snapshots().Save({});
  } else {
    SaveAtExit();
  }
  EndOwnThreads();
}

int RawExec(const char* path, char* const* words, char* const* environment) {
  return Exec(environment, Real().execve, path, words);
}

int RawExecAt(int directory, const char* path, char* const* words, char* const* environment, int flags) {
  return Exec(environment, [&](char* const* chosen) {
    return static_cast<int>(
        AsLibcResult(SyscallEvenAside(SYS_execveat, directory, path, words, chosen, flags)));
  });
}

FLIP_EXPORT void _exit(int status) {
  SaveAtExit();
  Real().exit_now(status);
  __builtin_unreachable();
}

FLIP_EXPORT void _Exit(int status) noexcept { _exit(status); }

FLIP_EXPORT int execve(const char* path, char* const* words, char* const* environment) noexcept {
  return Exec(environment, Real().execve, path, words);
}

FLIP_EXPORT int execv(const char* path, char* const* words) noexcept {
  return Exec(environ, Real().execve, path, words);
}

FLIP_EXPORT int execvpe(const char* file, char* const* words, char* const* environment) noexcept {
  return Exec(environment, Real().execvpe, file, words);
}

FLIP_EXPORT int execvp(const char* file, char* const* words) noexcept {
  return Exec(environ, Real().execvpe, file, words);
}

FLIP_EXPORT int fexecve(int file, char* const* words, char* const* environment) noexcept {
  return Exec(environment, Real().fexecve, file, words);
}

FLIP_EXPORT int execveat(int directory, const char* path, char* const* words, char* const* environment,
                         int flags) noexcept {
  return RawExecAt(directory, path, words, environment, flags);
}

FLIP_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = ExecList(Real().execve, path, first, rest, false);
  va_end(rest);
  return result;
}

FLIP_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = ExecList(Real().execve, path, first, rest, true);
  va_end(rest);
  return result;
}

FLIP_EXPORT int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = ExecList(Real().execvpe, file, first, rest, false);
  va_end(rest);
  return result;
}

}  // namespace flip::runtime
