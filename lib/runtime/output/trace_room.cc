#include "runtime/output/trace_room.h"

#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>

#include "format/entry_names.h"
#include "runtime/output/entries.h"

namespace flip::runtime {
namespace {

// What traces leave to the profile and to the program's own files.
uint64_t SpareOf(uint64_t bytes) { return std::min(bytes / 8, uint64_t{256} << 20); }

// Cutting into the first block would free nothing.
uint64_t BytesToCut(const struct stat& trace) { return std::max<int64_t>(trace.st_size - 4096, 0); }

// Returns how many bytes it has cut off.
uint64_t Cut(long trace, uint64_t bytes) {
  struct stat status{};
  Syscall(SYS_fstat, trace, &status);
  bytes = std::min(bytes, BytesToCut(status));
  return bytes > 0 && Syscall(SYS_ftruncate, trace, status.st_size - bytes) == 0 ? bytes : 0;
}

}  // namespace

std::optional<uint64_t> RoomForTraces(long file) {
  struct statfs disk{};
  if (Syscall(SYS_fstatfs, file, &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  const uint64_t free_bytes = disk.f_bavail * disk.f_frsize;
  return free_bytes - std::min(free_bytes, SpareOf(disk.f_blocks * disk.f_frsize));
}

void GiveRoomBack(long trace) {
  struct stat status{};
  if (Syscall(SYS_fstat, trace, &status) == 0) Cut(trace, SpareOf(status.st_size));
}

bool TakeRoomFromTraces(long directory, const char* own_trace, uint64_t needed, uint64_t wanted) {
  uint64_t held = 0;
  const bool can_help = AnyEntry(directory, [&](const char* name) {
    struct stat status{};
    if (format::IsOfProcess(name, format::kTraceSuffix) &&
        Syscall(SYS_newfstatat, directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
      held += BytesToCut(status);
    return held >= needed;
  });
  if (!can_help) return false;

  uint64_t freed = 0;
  const auto has_freed_enough = [&](const char* name) {
    if (!format::IsOfProcess(name, format::kTraceSuffix)) return false;
    const long trace = Syscall(SYS_openat, directory, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (trace < 0) return false;
    freed += Cut(trace, wanted - freed);
    Syscall(SYS_close, trace);
    return freed >= wanted;
  };
  if (!has_freed_enough(own_trace)) AnyEntry(directory, has_freed_enough);
  return freed > 0;
}

}  // namespace flip::runtime
