#include "cli/refine/repeated_run.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "base/error.h"
#include "base/programs/warning.h"

namespace flip::cli {

RepeatedRun::RepeatedRun() {
  struct stat input{};
  fstat(STDIN_FILENO, &input);
  if (S_ISREG(input.st_mode)) input_start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  if (S_ISFIFO(input.st_mode)) {
    Warn(
        "a pipe cannot be read once for each round, so the program's input is empty; if it needs any, "
        "redirect it from a file with <");
  }
  sigemptyset(&ending_signals_);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&ending_signals_, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t held = ending_signals_;
  sigaddset(&held, SIGCHLD);
  sigprocmask(SIG_BLOCK, &held, &original_mask_);
}

RepeatedRun::~RepeatedRun() {
  if (interruption_ != 0) std::raise(interruption_);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

int RepeatedRun::Interruption() {
  constexpr timespec kNoWait{};
  if (interruption_ == 0) interruption_ = std::max(sigtimedwait(&ending_signals_, nullptr, &kNoWait), 0);
  return interruption_;
}

int RepeatedRun::Run(const Words& command, const std::string& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input_start_ >= 0) {
    lseek(STDIN_FILENO, input_start_, SEEK_SET);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original_mask_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int fault =
      posix_spawn(&child, command.front().c_str(), &actions, &attributes, Pointers(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (fault != 0) throw Error("cannot run " + command.front() + " into " + log + ": " + std::strerror(fault));
  return WaitFor(child);
}

int RepeatedRun::WaitFor(pid_t child) {
  sigset_t awaited = ending_signals_;
  sigaddset(&awaited, SIGCHLD);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&awaited, &info);
    if (signal < 0 || signal == SIGCHLD) continue;
    interruption_ = signal;
    // Ctrl-C has reached the child too, and a second one would make mpirun skip its clean-up.
    if (signal != SIGINT || info.si_code != SI_KERNEL) kill(child, signal);
  }
  return status;
}

}  // namespace flip::cli
