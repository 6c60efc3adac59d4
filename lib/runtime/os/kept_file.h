#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdint>
#include <span>

#include "runtime/os/system.h"

namespace flip::runtime {

// A file that stays open, since the process may lose the right or the path to open it again. It lies in a
// bare thread's descriptor table, and in the program's while there is no such thread. Usable from any
// context.
class KeptFile {
 public:
  // Takes over a descriptor, and gives it a high number. A negative one is an error number, and leaves it
  // closed.
  void Keep(long descriptor);
  void Close();

  // Call it before use in the program's table: the program may have closed it, or reused its number.
  void ForgetIfLost();

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] long descriptor() const { return descriptor_; }  // Or the negated error number.
  [[nodiscard]] bool IsDeleted() const;

  // Gives it the bytes of another file, and stays as it is if they have no room. Returns 0 or the negated
  // error number.
  [[nodiscard]] long OverwriteWith(long source) const;

 private:
  friend class FileHandover;

  [[nodiscard]] bool IsAt(long descriptor) const;

  long descriptor_ = -EBADF;
  uint64_t device_ = 0;
  uint64_t inode_ = 0;
};

// Moves a KeptFile from another thread's descriptor table into that of the thread that makes this object. The
// way leads through a socket, since /proc may be out of reach and would ask for the right to open the file.
class FileHandover {
 public:
  explicit FileHandover(KeptFile& file);
  FileHandover(const FileHandover&) = delete;
  FileHandover& operator=(const FileHandover&) = delete;

  void Send() const;  // On the other thread.
  void Receive();     // After that. If it fails, the file is closed.

 private:
  KeptFile& file_;
  KeptFile socket_;
  sockaddr_un address_{};
};

}  // namespace flip::runtime
