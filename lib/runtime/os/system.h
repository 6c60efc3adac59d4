// System calls that bypass libc. Its wrappers set errno, are cancellation points, and may be replaced by the
// program's own instrumented functions. Everything here is usable from any context.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/arch/cpu.h"

// clone(), under the name that no interposer takes.
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

namespace flip::runtime {

// Set while the program's seccomp filter could punish any system call of FLIP's: see
// life/confinement/making_way.h.
inline constinit std::atomic<bool> has_stepped_aside = false;
inline bool HasSteppedAside() { return has_stepped_aside.load(std::memory_order_relaxed); }

// For a call that is the program's, or that finishes what FLIP began before it stepped aside.
template <typename... Arguments>
long SyscallEvenAside(long number, Arguments... arguments) {
  const long words[6] = {(long)arguments...};  // NOLINT: pointers and integers alike.
  return KernelCall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// Returns the negated error number on failure. Once FLIP has stepped aside it fails without asking the
// kernel.
template <typename... Arguments>
long Syscall(long number, Arguments... arguments) {
  return HasSteppedAside() ? -ENOSYS : SyscallEvenAside(number, arguments...);
}

inline int ProcessId() { return static_cast<int>(Syscall(SYS_getpid)); }
inline int ThreadId() { return static_cast<int>(Syscall(SYS_gettid)); }

size_t PageSize();

inline constexpr const char* kOutOfMemory = "out of memory; raise `ulimit -v`";

// Zeroed pages that cost memory only once they are touched. Null on failure.
void* ReservePages(size_t bytes);
template <typename T>
T* ReserveArray(size_t count) {
  return static_cast<T*>(ReservePages(count * sizeof(T)));
}
// They may move. Null on failure, which leaves them as they were.
void* GrowPages(void* pages, size_t bytes, size_t new_bytes);
void ReleasePages(void* pages, size_t bytes);

// Faults in, with one call, pages that are all about to be written.
void PrepareForWriting(uintptr_t begin, uintptr_t end);

// Whether the aligned word that holds `address` can be read.
bool IsReadable(uintptr_t address);

// For FLIP's files in the program's descriptor table. The program's then get the numbers that they would get
// without FLIP, and at least half of those allowed.
long LowestOwnDescriptor();

// The start of a file; empty if it cannot be read.
std::string_view ReadSmallFile(const char* path, std::span<char> buffer, long directory = AT_FDCWD);
// Returns 0 or the negated error number.
long WriteAll(long descriptor, std::span<const std::byte> bytes);

enum class Reach { kOwnProcess, kAllProcesses };  // A waiter and its waker must agree.

// May return early. A timeout of 0 waits without limit.
void WaitWhileEqual(std::atomic<uint32_t>& word, uint32_t value, uint64_t timeout_ns = 0,
                    Reach reach = Reach::kOwnProcess);
void WakeAll(std::atomic<uint32_t>& word, Reach reach = Reach::kOwnProcess);

// While it lives FLIP may run ordinary code on a thread of the program's, which afterwards finds errno and
// its floating-point state as it left them.
class KeptProgramState {
 public:
  KeptProgramState() = default;
  KeptProgramState(const KeptProgramState&) = delete;
  KeptProgramState& operator=(const KeptProgramState&) = delete;
  ~KeptProgramState() {
    ExchangeFloatState(floats_);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  FloatState floats_ = ExchangeFloatState(kDefaultFloatState);
};

// Hold it only with signals blocked: a handler could otherwise wait for its own thread.
class Mutex {
 public:
  void lock();
  bool try_lock();
  void unlock();
  void ResetInChild() { state_ = kFree; }

 private:
  enum : uint32_t { kFree, kHeld, kContended };
  std::atomic<uint32_t> state_ = kFree;
};

}  // namespace flip::runtime
