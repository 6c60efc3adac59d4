#include "runtime/life/process_events.h"

#include <alloca.h>
#include <cxxabi.h>

#include <cstdarg>
#include <cstdlib>

#include "runtime/life/fatal_signals.h"
#include "runtime/life/first_process.h"
#include "runtime/life/preload.h"
#include "runtime/life/profiler.h"
#include "runtime/life/real_functions.h"
#include "runtime/life/signal_actions.h"
#include "runtime/tool/life.h"

extern "C" int __cxa_at_quick_exit(void (*handler)(void*), void* module);

namespace flip::runtime {
namespace {

using format::Ending;

void (*reset_modules_in_child)() = nullptr;

struct ForkState {
  SignalSet signal_mask;
  Profiler* locked_profiler;
};
constinit thread_local ForkState fork_state [[gnu::tls_model("initial-exec")]]{};

// A fatal signal that came first decides the exit status, as it would without FLIP.
void SaveLast(Ending ending) {
  WaitIfDying();
  if (Profiler* profiler = Profiler::Get()) profiler->snapshots().Save({.ending = ending, .is_last = true});
  WaitIfDying();
}

void SaveAtExit(void* = nullptr) {
  EndToolIfSafe();
  SaveLast(Ending::kExit);
  ExplainMissingProfile();
}

// The child must not inherit code that is half patched.
void BeforeFork() {
  fork_state = {ChangeSignalMask(SIG_BLOCK, kAllSignals), Profiler::Get()};
  if (fork_state.locked_profiler != nullptr) fork_state.locked_profiler->patcher().mutex().lock();
}

void AfterFork() {
  if (fork_state.locked_profiler != nullptr) fork_state.locked_profiler->patcher().mutex().unlock();
  ChangeSignalMask(SIG_SETMASK, fork_state.signal_mask);
}

void AfterForkInChild() {
  reset_modules_in_child();
  ResetFatalSignalsInChild();
  ResetSignalActionsInChild();
  BeginThreadInChild();
  if (Profiler* profiler = Profiler::Get()) profiler->RestartInChild();
  ChangeSignalMask(SIG_SETMASK, fork_state.signal_mask);
}

// `exec` takes the environment after the `arguments`.
template <typename Function, typename... Arguments>
int Exec(char* const* environment, Function exec, Arguments... arguments) {
  SaveLast(Ending::kExec);
  const NextEnvironment next(environment);
  if (next.drops_flip()) ExplainDroppedPreload();
  const int result = next.Use([&](char* const* kept) { return exec(arguments..., kept); });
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

void WatchProcessEvents(void (*reset_in_child)()) {
  reset_modules_in_child = reset_in_child;
  pthread_atfork(BeforeFork, AfterFork, AfterForkInChild);
  // Registered before the loader's handler and tied to no module, so it runs after every destructor.
  abi::__cxa_atexit(SaveAtExit, nullptr, nullptr);
  __cxa_at_quick_exit(SaveAtExit, nullptr);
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
  return Exec(environment,
              [&](char* const* kept) { return Real().execveat(directory, path, words, kept, flags); });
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
