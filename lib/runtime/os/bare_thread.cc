#include "runtime/os/bare_thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <new>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

struct alignas(16) Launch {
  const char* name;
  void (*run)(void*);
  void* argument;
  std::atomic<uint32_t> holds_descriptors = 1;
};

// They are copies of the program's, and would keep its pipes open.
void CloseInheritedDescriptors() {
  if (Syscall(SYS_close_range, 0, ~0U, 0) == 0) return;
  rlimit limit{};
  Syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  for (rlim_t descriptor = 0; descriptor < limit.rlim_cur; ++descriptor) Syscall(SYS_close, descriptor);
}

int Begin(void* context) {
  auto& launch = *static_cast<Launch*>(context);
  CloseInheritedDescriptors();
  launch.holds_descriptors = 0;
  WakeAll(launch.holds_descriptors);
  ExchangeFloatState(kDefaultFloatState);
  Syscall(SYS_chdir, "/");  // It has its own, and should keep no file system busy.
  Syscall(SYS_prctl, PR_SET_NAME, launch.name);
  launch.run(launch.argument);
  return 0;
}

}  // namespace

bool StartBareThread(void* stack, size_t bytes, const char* name, void (*run)(void*), void* argument) {
  if (stack == nullptr) return false;
  // At the top of the stack, where it outlives this call.
  auto* launch = new (static_cast<char*>(stack) + bytes - sizeof(Launch)) Launch{name, run, argument};
  constexpr int kFlags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  if (clone(Begin, launch, kFlags, launch) <= 0) return false;
  // Until then the program's close() would not release a lock, a port or a pipe.
  while (launch->holds_descriptors != 0) WaitWhileEqual(launch->holds_descriptors, 1);
  return true;
}

}  // namespace flip::runtime
