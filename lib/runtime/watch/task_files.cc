#include "runtime/watch/task_files.h"

#include <poll.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <string_view>

#include "runtime/os/fixed_text.h"
#include "runtime/os/schedule.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

using format::Cause;

// Of those that a thread waits on together.
constexpr size_t kMostDescriptors = 8;

template <typename... Parts>
FixedText<64> PathOf(int tid, const Parts&... parts) {
  return FixedText<64>("/proc/self/task/", tid, "/", parts...);
}

// Takes the next word of `text`. Empty if that is no number.
template <typename Number>
std::optional<Number> TakeNumber(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const bool is_hex = text.starts_with("0x");
  Number number = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), number, is_hex ? 16 : 10);
  text = {end, text.end()};
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

// Returns as many as could be read.
template <typename Item>
std::span<Item> CopyFromProgram(uintptr_t address, std::span<Item> items) {
  const iovec local{items.data(), items.size_bytes()};
  const iovec remote{reinterpret_cast<void*>(address), items.size_bytes()};
  return items.first(std::max(Syscall(SYS_process_vm_readv, ThreadId(), &local, 1, &remote, 1, 0), 0L) /
                     sizeof(Item));
}

// The link tells the kind. stat() would ask the file system, which may be just what hangs.
Cause CauseOfDescriptor(int tid, int descriptor) {
  std::array<char, 24> buffer;
  const long size =
      Syscall(SYS_readlinkat, AT_FDCWD, PathOf(tid, "fd/", descriptor).c_str(), buffer.data(), buffer.size());
  const std::string_view link(buffer.data(), std::max(size, 0L));
  if (link.starts_with("socket:")) return Cause::kNetwork;
  if (link.starts_with("/") || link.starts_with("pipe:")) return Cause::kFile;
  if (link == "anon_inode:[eventfd]") return Cause::kLock;
  return link == "anon_inode:[timerfd]" ? Cause::kSleep : Cause::kOther;
}

// A wait on several descriptors. Beside a socket or a file, the others usually just serve to wake the thread.
class Poll {
 public:
  explicit Poll(int tid) : tid_(tid) {}

  void Add(int descriptor) {
    if (descriptor < 0 || cause_ == Cause::kNetwork || looks_++ >= kMostDescriptors) return;
    const Cause cause = CauseOfDescriptor(tid_, descriptor);
    if (cause_ == Cause::kSleep || cause == Cause::kNetwork || cause == Cause::kFile) cause_ = cause;
  }
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  int tid_;
  size_t looks_ = 0;
  Cause cause_ = Cause::kSleep;
};

Cause CauseOfPoll(int tid, uintptr_t address, size_t count) {
  std::array<pollfd, kMostDescriptors> buffer;
  Poll poll(tid);
  for (const pollfd& entry :
       CopyFromProgram(address, std::span(buffer).first(std::min(count, buffer.size()))))
    poll.Add(entry.fd);
  return poll.cause();
}

Cause CauseOfSelect(int tid, size_t count, std::span<const uintptr_t> sets) {
  constexpr size_t kBits = 64;
  std::array<uint64_t, FD_SETSIZE / kBits> buffer;
  const std::span<uint64_t> wanted =
      std::span(buffer).first(std::min((count + kBits - 1) / kBits, buffer.size()));
  Poll poll(tid);
  for (const uintptr_t set : sets) {
    int first = 0;
    for (uint64_t word : CopyFromProgram(set, wanted)) {
      for (; word != 0; word &= word - 1) poll.Add(first + std::countr_zero(word));
      first += kBits;
    }
  }
  return poll.cause();
}

}  // namespace

Cause EpollSets::CauseOf(int tid, int descriptor) {
  LargeSet& large = large_sets_[static_cast<unsigned>(descriptor) % large_sets_.size()];
  if (large.is_known && large.descriptor == descriptor) return large.cause;
  constexpr std::string_view kLabel = "tfd:";
  std::array<char, 1024> buffer;
  std::string_view text = ReadSmallFile(PathOf(tid, "fdinfo/", descriptor).c_str(), buffer);
  const bool is_large = text.size() == buffer.size();
  Poll poll(tid);
  for (size_t at = text.find(kLabel); at != std::string_view::npos; at = text.find(kLabel)) {
    text.remove_prefix(at + kLabel.size());
    poll.Add(TakeNumber<int>(text).value_or(-1));
  }
  if (is_large) large = {true, descriptor, poll.cause()};
  return poll.cause();
}

std::optional<uint64_t> ReadyNsOf(int tid) {
  const std::optional<Schedule> schedule = ScheduleOf(tid);
  return schedule ? std::optional(schedule->ready_ns) : std::nullopt;
}

KernelCallOf::KernelCallOf(int tid) : tid(tid) {
  std::array<char, 256> buffer;
  std::string_view line = ReadSmallFile(PathOf(tid, "syscall").c_str(), buffer);
  if (line.starts_with("running")) state = State::kRunnable;
  const std::optional<long> call = TakeNumber<long>(line);
  if (!call) return;
  number = *call;
  if (number >= 0) std::ranges::generate(arguments, [&] { return TakeNumber<uintptr_t>(line).value_or(0); });
  registers.sp = TakeNumber<uintptr_t>(line).value_or(0);
  registers.pc = TakeNumber<uintptr_t>(line).value_or(0);
  state = State::kBlocked;
}

Cause KernelCallOf::Cause(EpollSets& epoll_sets) const {
  const auto descriptor = static_cast<int>(arguments[0]);
  switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_sendfile:
    case SYS_splice:
      return CauseOfDescriptor(tid, descriptor);
#ifdef SYS_poll  // Newer processors have only the calls that have replaced these.
    case SYS_poll:
      return CauseOfPoll(tid, arguments[0], arguments[1]);
    case SYS_select:
      return CauseOfSelect(tid, descriptor, std::span(arguments).subspan(1, 2));
    case SYS_epoll_wait:
      return epoll_sets.CauseOf(tid, descriptor);
    case SYS_pause:
      return Cause::kSleep;
    case SYS_vfork:
      return Cause::kChild;
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_rename:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_unlink:
      return Cause::kFile;
#endif
    case SYS_ppoll:
      return CauseOfPoll(tid, arguments[0], arguments[1]);
    case SYS_pselect6:
      return CauseOfSelect(tid, descriptor, std::span(arguments).subspan(1, 2));
    case SYS_epoll_pwait:
      return epoll_sets.CauseOf(tid, descriptor);
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
      return Cause::kLock;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
      return Cause::kSleep;
    case SYS_wait4:
    case SYS_waitid:
      return Cause::kChild;
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
      return Cause::kNetwork;
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_copy_file_range:
    case SYS_openat:
    case SYS_close:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_getdents64:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_mkdirat:
    case SYS_unlinkat:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_io_getevents:
      return Cause::kFile;
    default:
      return Cause::kOther;
  }
}

}  // namespace flip::runtime
