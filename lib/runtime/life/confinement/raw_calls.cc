// syscall(), by which a program reaches the same events as through libc's functions, and some that have none.

#include <cstdint>

#include "runtime/life/confinement/confinement_events.h"
#include "runtime/life/confinement/memory_locks.h"
#include "runtime/life/processes/fork_events.h"
#include "runtime/life/processes/process_events.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

long Perform(const SystemCall& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  return AsLibcResult(KernelCall(call.number, a, b, c, d, e, f));
}

// A child with a stack of its own could not return through here.
bool Forks(const SystemCall& call) {
#if defined(SYS_fork)
  if (call.number == SYS_fork) return true;
#endif
  if (call.number == SYS_clone) return ClonesLikeFork(call.arguments[0]) && call.arguments[1] == 0;
  constexpr long kClone3 = 435;
  constexpr size_t kStackWord = 5;
  const auto* words = reinterpret_cast<const uint64_t*>(call.arguments[0]);
  return call.number == kClone3 && !HasSteppedAside() && IsReadable(call.arguments[0]) &&
         IsReadable(call.arguments[0] + kStackWord * sizeof(uint64_t)) && ClonesLikeFork(words[0]) &&
         words[kStackWord] == 0;
}

// Returns false for a call that is none of FLIP's business. It is not inlined, so that the caller needs no
// frame.
[[gnu::noinline]] bool IsEvent(long number, long a, long b, long c) {
  switch (number) {
    case SYS_exit:
    case SYS_exit_group:
    case SYS_execve:
    case SYS_execveat:
    case SYS_mlockall:
    case SYS_munlockall:
      return true;
    default:
      const SystemCall call{number, {a, b, c}};
      return Confines(call) || Forks(call);
  }
}

[[gnu::noinline]] long OnEvent(long number, long a, long b, long c, long d, long e, long f) {
  const SystemCall call{number, {a, b, c, d, e, f}};
  if (Confines(call)) return MakeWayFor(call, Perform);
  const auto text = [](long argument) { return reinterpret_cast<const char*>(argument); };
  const auto list = [](long argument) { return reinterpret_cast<char* const*>(argument); };
  switch (number) {
    case SYS_exit:
      BeforeRawThreadExit();
      return Perform(call);
    case SYS_exit_group:
      SaveAtExit();
      return Perform(call);
    case SYS_execve:
      return RawExec(text(a), list(b), list(c));
    case SYS_execveat:
      return RawExecAt(static_cast<int>(a), text(b), list(c), list(d), static_cast<int>(e));
    case SYS_mlockall:
      return LockProgramsMemory(static_cast<int>(a));
    case SYS_munlockall:
      return UnlockAllMemory();
    default:
      BeginBareFork();
      const long result = Perform(call);
      EndBareFork(result);
      return result;
  }
}

}  // namespace

// Other calls leave by a jump, so that their time and their stacks are the same as without FLIP. Variadic and
// fixed integers are passed alike, but only this form lets the compiler jump.
FLIP_EXPORT long flip_syscall(long number, long a, long b, long c, long d, long e, long f) asm("syscall");
long flip_syscall(long number, long a, long b, long c, long d, long e, long f) {
  // An allocator may call this before it is safe to look anything up, and so does the guard of a static.
  const RealSyscall real = real_syscall.load(std::memory_order_relaxed);
  if (real == nullptr) return AsLibcResult(KernelCall(number, a, b, c, d, e, f));
  if (number != SYS_futex && IsEvent(number, a, b, c)) return OnEvent(number, a, b, c, d, e, f);
  return real(number, a, b, c, d, e, f);
}

}  // namespace flip::runtime
