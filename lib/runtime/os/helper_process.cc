#include "runtime/os/helper_process.h"

#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string>
#include <utility>

#include "base/error.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kStackBytes = size_t{16} << 10;

struct Launch {
  HelperCall call;
  long output;
  std::vector<char> stacks = std::vector<char>(2 * kStackBytes);
};

int ExecHelper(void* argument) {
  const Launch& launch = *static_cast<Launch*>(argument);
  const HelperCall& call = launch.call;
  if (launch.output != STDOUT_FILENO) Syscall(SYS_dup3, launch.output, STDOUT_FILENO, 0);
  Syscall(SYS_fcntl, STDOUT_FILENO, F_SETFD, 0);
  Syscall(SYS_close, STDERR_FILENO);  // What the loader would say there is not the program's output.
  Syscall(SYS_execve, call.words[0], call.words.data(), call.environment.data());
  return 1;
}

rusage RunChild(int (*function)(void*), char* stack_top, int exit_signal, void* argument) {
  rusage usage{};
  const int child = __clone(function, stack_top, CLONE_VM | CLONE_VFORK | exit_signal, argument);
  while (child > 0 && Syscall(SYS_wait4, child, nullptr, __WALL, &usage) == -EINTR) {
  }
  return usage;
}

uint64_t Nanoseconds(timeval time) { return (time.tv_sec * 1'000'000 + time.tv_usec) * 1000; }

// A child that calls exec sends SIGCHLD when it ends, and the program's wait() can see it. So the helper is
// the child of one that does neither. Returns their CPU time.
uint64_t RunUnseen(Launch& launch) {
  const auto go_between = [](void* argument) {
    RunChild(ExecHelper, static_cast<Launch*>(argument)->stacks.data() + kStackBytes, SIGCHLD, argument);
    return 0;
  };
  const rusage usage = RunChild(go_between, launch.stacks.data() + 2 * kStackBytes, 0, &launch);
  return Nanoseconds(usage.ru_utime) + Nanoseconds(usage.ru_stime);
}

}  // namespace

HelperResult RunHelper(HelperCall call) {
  const std::string helper = call.words[0];
  const auto require = [&](long result) {
    if (result < 0) throw Error("cannot share memory with " + helper + ": " + std::string(ErrorText(result)));
    return result;
  };
  call.words.push_back(nullptr);
  call.environment.push_back(nullptr);
  Launch launch{std::move(call), require(Syscall(SYS_memfd_create, "flip-helper", MFD_CLOEXEC))};
  Syscall(SYS_flock, launch.output, LOCK_SH);
  const uint64_t cpu_ns = RunUnseen(launch);
  const long size = std::max(Syscall(SYS_lseek, launch.output, 0, SEEK_END), 0L);
  const long address =
      size > 0 ? Syscall(SYS_mmap, nullptr, size, PROT_READ, MAP_SHARED, launch.output, 0) : 0;
  Syscall(SYS_close, launch.output);
  return {{reinterpret_cast<const std::byte*>(require(address)), static_cast<size_t>(size)}, cpu_ns};
}

}  // namespace flip::runtime
