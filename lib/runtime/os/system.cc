#include "runtime/os/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cerrno>
#include <climits>

#include "runtime/os/clock.h"

namespace flip::runtime {

size_t PageSize() {
#if defined(__x86_64__)
  return 4096;
#else
  return getauxval(AT_PAGESZ);
#endif
}

void* ReservePages(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const long address = Syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  // One touched counter must not cost a huge page.
  if (bytes >= kHugePage) Syscall(SYS_madvise, address, bytes, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(address);
}

void ReleasePages(void* pages, size_t bytes) { Syscall(SYS_munmap, pages, bytes); }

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
  while (state_.exchange(kContended, std::memory_order_acquire) != kFree) WaitWhileEqual(state_, kContended);
}

bool Mutex::try_lock() {
  uint32_t expected = kFree;
  return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
}

void Mutex::unlock() {
  if (state_.exchange(kFree, std::memory_order_release) == kContended)
    Syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace flip::runtime
