// Directories and small files, without the heap or libc. Results are as those of Syscall().
#pragma once

#include <dirent.h>

#include <array>
#include <string_view>

#include "runtime/os/system.h"

namespace flip::runtime {

inline long OpenDirectory(const char* path, long parent = AT_FDCWD) {
  return Syscall(SYS_openat, parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

inline bool Exists(long directory, const char* path) {
  return Syscall(SYS_faccessat, directory, path, F_OK) == 0;
}

inline long WriteNewFile(long directory, const char* name, std::string_view text) {
  const long file = Syscall(SYS_openat, directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return file;
  const long result = WriteAll(file, std::as_bytes(std::span(text)));
  Syscall(SYS_close, file);
  if (result < 0) Syscall(SYS_unlinkat, directory, name, 0);
  return result;
}

// Calls `holds` with each name, until it returns true.
template <typename Predicate>
bool AnyEntry(long directory, Predicate holds) {
  const long listing = OpenDirectory(".", directory);  // Opening it makes NFS drop what it has cached.
  alignas(dirent64) std::array<char, 2048> buffer;
  bool found = false;
  for (long size = 0;
       !found && (size = Syscall(SYS_getdents64, listing, buffer.data(), buffer.size())) > 0;) {
    for (long offset = 0; !found && offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[offset]);
      const char* name = entry->d_name;
      found = std::string_view(name) != "." && std::string_view(name) != ".." && holds(name);
      offset += entry->d_reclen;
    }
  }
  Syscall(SYS_close, listing);
  return found;
}

}  // namespace flip::runtime
