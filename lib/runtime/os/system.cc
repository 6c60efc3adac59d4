#include "runtime/os/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "runtime/os/clock.h"

namespace flip::runtime {

size_t PageSize() { return kIsX86_64 ? 4096 : getauxval(AT_PAGESZ); }

void PrepareForWriting(uintptr_t begin, uintptr_t end) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE. Kernels before 5.14 fault page by page instead.
  begin -= begin % PageSize();
  Syscall(SYS_madvise, begin, end - begin, kPopulateWrite);
}

bool IsReadable(uintptr_t address) {
  // The kernel reads the set before it rejects the operation.
  constexpr int kNoOperation = -1;
  return Syscall(SYS_rt_sigprocmask, kNoOperation, address & ~uintptr_t{7}, nullptr, sizeof(uint64_t)) !=
         -EFAULT;
}

long LowestOwnDescriptor() {
  constexpr rlim_t kAboveSelectSets = 1024;
  rlimit limit{};
  Syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  return static_cast<long>(std::min(limit.rlim_cur / 2, kAboveSelectSets));
}

std::string_view ReadSmallFile(const char* path, std::span<char> buffer, long directory) {
  const long file = Syscall(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const long size = Syscall(SYS_read, file, buffer.data(), buffer.size());
  Syscall(SYS_close, file);
  return {buffer.data(), size < 0 ? 0 : static_cast<size_t>(size)};
}

long WriteAll(long descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const long written = Syscall(SYS_write, descriptor, bytes.data(), bytes.size());
    if (written == -EINTR) continue;
    if (written < 0) return written;
    bytes = bytes.subspan(written);
  }
  return 0;
}

void WaitWhileEqual(std::atomic<uint32_t>& word, uint32_t value, uint64_t timeout_ns, Reach reach) {
  const timespec timeout = AsTimespec(timeout_ns);
  Syscall(SYS_futex, &word, reach == Reach::kOwnProcess ? FUTEX_WAIT_PRIVATE : FUTEX_WAIT, value,
          timeout_ns == 0 ? nullptr : &timeout);
}

void WakeAll(std::atomic<uint32_t>& word, Reach reach) {
  Syscall(SYS_futex, &word, reach == Reach::kOwnProcess ? FUTEX_WAKE_PRIVATE : FUTEX_WAKE, INT_MAX);
}

void Mutex::lock() {
  if (try_lock()) return;
  while (state_.exchange(kContended, std::memory_order_acquire) != kFree)
    SyscallEvenAside(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kContended, nullptr);
}

bool Mutex::try_lock() {
  uint32_t expected = kFree;
  return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
}

void Mutex::unlock() {
  if (state_.exchange(kFree, std::memory_order_release) == kContended)
    SyscallEvenAside(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace flip::runtime
