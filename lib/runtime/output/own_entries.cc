#include "runtime/output/own_entries.h"

#include <array>
#include <cerrno>
#include <string_view>

#include "format/entry_names.h"
#include "runtime/output/entries.h"

namespace flip::runtime {
namespace {

// A renamed process file counts too, since reports would take it for part of the next run.
bool IsOwn(long directory, const char* entry) {
  const std::string_view name = entry;
  if (format::IsOwnName(name)) return true;
  std::array<char, format::kMagic.size()> start;
  return (name.ends_with(format::kProcessSuffix) || name.ends_with(format::kTraceSuffix)) &&
         format::HasOwnMagic(ReadSmallFile(entry, start, directory));
}

}  // namespace

bool HoldsOnlyOwnEntries(long directory) {
  return !AnyEntry(directory, [&](const char* name) { return !IsOwn(directory, name); });
}

long MoveOwnEntries(long from, long to) {
  std::array<char, 256> run_line;
  long result = WriteNewFile(to, format::kRunFile, ReadSmallFile(format::kRunFile, run_line, from));
  if (result < 0) return result;
  bool has_moved_any = false;
  AnyEntry(from, [&](const char* entry) {
    const std::string_view name = entry;
    if (name == format::kRunFile || name.starts_with(format::kRunningPrefix) || !IsOwn(from, entry))
      return false;
    const long moved = Syscall(SYS_renameat, from, entry, to, entry);
    has_moved_any = has_moved_any || moved == 0;
    if (moved != -ENOENT) result = moved;
    return result < 0;
  });
  if (result < 0 && !has_moved_any) Syscall(SYS_unlinkat, to, format::kRunFile, 0);
  return result;
}

}  // namespace flip::runtime
