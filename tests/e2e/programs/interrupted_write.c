// Preloaded into a command. It sends the signal in SIGNAL after the first write to a file. With NAMED_ONLY it
// refuses files without a name, as NFS does.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void* bytes, size_t size) {
  const ssize_t written = syscall(SYS_write, file, bytes, size);
  const char* number = getenv("SIGNAL");
  if (file > STDERR_FILENO && number != NULL) raise(atoi(number));
  return written;
}

int open(const char* path, int flags, ...) {
  if ((flags & O_TMPFILE) == O_TMPFILE && getenv("NAMED_ONLY") != NULL) {
    errno = EOPNOTSUPP;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_ACCMODE) != O_RDONLY ? va_arg(rest, int) : 0;
  va_end(rest);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
