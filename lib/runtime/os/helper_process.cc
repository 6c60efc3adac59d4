#include "runtime/os/helper_process.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constexpr size_t kStackBytes = size_t{16} << 10;

struct Launch {
  HelperCall call;
  std::vector<char> stacks = std::vector<char>(2 * kStackBytes);
};

int ExecHelper(void* argument) {
  const HelperCall& call = static_cast<Launch*>(argument)->call;
  if (call.file != call.as_descriptor) Syscall(SYS_dup3, call.file, call.as_descriptor, 0);
  Syscall(SYS_fcntl, call.as_descriptor, F_SETFD, 0);
  Syscall(SYS_close, STDERR_FILENO);  // What the loader would say there is not the program's output.
  Syscall(SYS_execve, call.words[0], call.words.data(), call.environment.data());
  return 1;
}

rusage RunChild(int (*function)(void*), char* stack_top, int exit_signal, void* argument) {
  rusage usage{};
  const int child = clone(function, stack_top, CLONE_VM | CLONE_VFORK | exit_signal, argument);
  while (child > 0 && Syscall(SYS_wait4, child, nullptr, __WALL, &usage) == -EINTR) {
  }
  return usage;
}

uint64_t Nanoseconds(timeval time) { return (time.tv_sec * 1'000'000 + time.tv_usec) * 1000; }

}  // namespace

// A child that calls exec sends SIGCHLD when it ends, and the program's wait() can see it. So the helper is
// the child of one that does neither.
uint64_t RunHelper(HelperCall call) {
  call.words.push_back(nullptr);
  call.environment.push_back(nullptr);
  Launch launch{std::move(call)};
  const auto go_between = [](void* argument) {
    RunChild(ExecHelper, static_cast<Launch*>(argument)->stacks.data() + kStackBytes, SIGCHLD, argument);
    return 0;
  };
  const rusage usage = RunChild(go_between, launch.stacks.data() + 2 * kStackBytes, 0, &launch);
  return Nanoseconds(usage.ru_utime) + Nanoseconds(usage.ru_stime);
}

}  // namespace flip::runtime
