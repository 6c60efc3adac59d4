#include "runtime/life/confinement/memory_locks.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <span>
#include <string_view>

#include "runtime/life/confinement/making_way.h"
#include "runtime/modules/registry.h"
#include "runtime/os/own_pages.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/signals.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

// The pages that the process would not have without FLIP, sorted.
class OwnRanges {
 public:
  OwnRanges() {
    Collect();
    constexpr size_t kRoomForNewcomers = 1024;
    const size_t capacity = size_ + kRoomForNewcomers;
    if (auto* ranges = ReserveArray<AddressRange>(capacity)) storage_ = {ranges, capacity};
    Collect();
    size_ = std::min(size_, storage_.size());
    std::ranges::sort(storage_.first(size_), {}, &AddressRange::begin);
  }
  OwnRanges(const OwnRanges&) = delete;
  OwnRanges& operator=(const OwnRanges&) = delete;
  ~OwnRanges() {
    if (!storage_.empty()) ReleasePages(storage_.data(), storage_.size_bytes());
  }

  [[nodiscard]] std::span<const AddressRange> sorted() const { return storage_.first(size_); }

 private:
  void Collect() {
    size_ = 0;
    ForEachReservation(
        [](uintptr_t begin, uintptr_t end, void* self) { static_cast<OwnRanges*>(self)->Add({begin, end}); },
        this);
    for (const Module* module : Modules()) {
      if (module->file) {
        const auto file = reinterpret_cast<uintptr_t>(module->file->bytes().data());
        Add({file, file + module->file->bytes().size()});
      }
      if (module->is_flip && module->loaded) Add(module->extent);
      Add(module->stubs);
    }
  }

  void Add(AddressRange range) {
    if (size_ < storage_.size())
      storage_[size_] = {range.begin & -PageSize(), (range.end + PageSize() - 1) & -PageSize()};
    ++size_;
  }

  std::span<AddressRange> storage_;
  size_t size_ = 0;
};

// Visits the mappings that can be locked, in the order of their addresses. Returns false if /proc does not
// tell them.
template <typename Visit>
bool ForEachMapping(Visit visit) {
  const long file = Syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 1024> buffer;
  std::array<char, 128> line;  // Its start, from "BEGIN-END " on.
  size_t length = 0;
  for (long size = 0; (size = Syscall(SYS_read, file, buffer.data(), buffer.size())) > 0;) {
    for (const char byte : std::span(buffer).first(size)) {
      if (length < line.size()) line[length++] = byte;
      if (byte != '\n') continue;
      constexpr int kHexadecimal = 16;
      AddressRange range;
      const char* dash = std::from_chars(line.data(), line.data() + length, range.begin, kHexadecimal).ptr;
      std::from_chars(dash + 1, line.data() + length, range.end, kHexadecimal);
      const bool is_kernels = static_cast<intptr_t>(range.begin) < 0 ||
                              std::string_view(line.data(), length).ends_with(" anon_inode:[perf_event]\n");
      length = 0;
      if (!is_kernels) visit(range);
    }
  }
  Syscall(SYS_close, file);
  return true;
}

// The kernel joins neighbours, so a mapping can be partly FLIP's.
template <typename Visit>
bool ForEachProgramsRange(std::span<const AddressRange> own, Visit visit) {
  return ForEachMapping([&](AddressRange rest) {
    for (; !own.empty() && own.front().begin < rest.end; own = own.subspan(1)) {
      if (rest.begin < own.front().begin) visit(AddressRange{rest.begin, own.front().begin});
      rest.begin = std::max(rest.begin, own.front().end);
      if (own.front().end > rest.end) break;
    }
    if (rest.begin < rest.end) visit(rest);
  });
}

// What the kernel would say to locking so much: 0 or the negated error number.
long MayLock(size_t bytes) {
  rlimit limit{};
  Syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit);
  if (bytes <= limit.rlim_cur) return 0;
  // Only a trial shows whether a capability counts in this namespace.
  const size_t too_much = limit.rlim_cur + PageSize();
  void* trial = ReservePages(too_much);
  if (trial == nullptr) return -ENOMEM;
  const long result = Syscall(SYS_mlock2, trial, too_much, MLOCK_ONFAULT);
  ReleasePages(trial, too_much);
  return result;
}

long LockEverything(int flags) {
  const bool were_locked = NewPagesAreLocked();
  NoteThatNewPagesAreLocked(true);
  const long result = SyscallEvenAside(SYS_mlockall, flags);
  NoteThatNewPagesAreLocked(result == 0 ? (flags & MCL_FUTURE) != 0 : were_locked);
  return result;
}

// Without /proc the kernel has to find the mappings. So it counts FLIP's too, and faults them in.
long LockEverythingBut(std::span<const AddressRange> own, int flags) {
  const long result = LockEverything(flags);
  if (result == 0) {
    for (const AddressRange range : own) Syscall(SYS_munlock, range.begin, range.end - range.begin);
  } else if (result == -ENOMEM) {
    Warn(
        {"mlockall() has failed, perhaps since FLIP's memory counts too where /proc is out of reach; raise "
         "`ulimit -l`"});
  }
  return result;
}

long Lock(int flags) {
  constexpr int kKnownFlags = MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT;
  if ((flags & MCL_CURRENT) == 0 || (flags & ~kKnownFlags) != 0 || !InWatchedProcess())
    return LockEverything(flags);

  const BlockedSignals blocked;
  const OwnRanges own;
  size_t bytes = 0;
  if (!ForEachProgramsRange(own.sorted(), [&](AddressRange range) { bytes += range.end - range.begin; }))
    return LockEverythingBut(own.sorted(), flags);
  if (const long result = MayLock(bytes); result < 0) return result;

  if ((flags & MCL_FUTURE) != 0) {
    if (const long result = LockEverything(flags & ~MCL_CURRENT); result < 0) return result;
  } else if (NewPagesAreLocked()) {
    UnlockAllMemory();  // Nothing else ends an earlier MCL_FUTURE.
  }
  // Like mlockall(), it passes over what cannot be locked or faulted in.
  ForEachProgramsRange(own.sorted(), [&](AddressRange range) {
    Syscall(SYS_mlock2, range.begin, range.end - range.begin, (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  });
  return 0;
}

}  // namespace

int LockProgramsMemory(int flags) { return static_cast<int>(AsLibcResult(Lock(flags))); }

int UnlockAllMemory() {
  const long result = SyscallEvenAside(SYS_munlockall);
  if (result == 0) NoteThatNewPagesAreLocked(false);
  return static_cast<int>(AsLibcResult(result));
}

FLIP_EXPORT int mlockall(int flags) noexcept { return LockProgramsMemory(flags); }
FLIP_EXPORT int munlockall() noexcept { return UnlockAllMemory(); }

}  // namespace flip::runtime
