#include "runtime/os/kept_file.h"

#include <linux/falloc.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

namespace flip::runtime {
namespace {

// A message without text that carries one descriptor.
class Envelope {
 public:
  Envelope() {
    header_ = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    message.msg_control = control_;
    message.msg_controllen = sizeof control_;
  }

  void Put(int descriptor) {
    std::memcpy(control_, &header_, sizeof header_);
    std::memcpy(control_ + CMSG_LEN(0), &descriptor, sizeof descriptor);
  }

  [[nodiscard]] int Take() const {
    int descriptor = -EBADF;
    if (std::memcmp(control_, &header_, sizeof header_) == 0)
      std::memcpy(&descriptor, control_ + CMSG_LEN(0), sizeof descriptor);
    return descriptor;
  }

  msghdr message{};

 private:
  alignas(cmsghdr) char control_[CMSG_LEN(sizeof(int))] = {};
  struct {
    size_t cmsg_len;
    int cmsg_level;
    int cmsg_type;
  } header_;
};

long NewSocket() { return Syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

}  // namespace

void KeptFile::Keep(long descriptor) {
  Close();
  descriptor_ = descriptor;
  if (!is_open()) return;
  if (const long high = Syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, LowestOwnDescriptor()); high >= 0) {
    Syscall(SYS_close, descriptor);
    descriptor_ = high;
  }
  struct stat status{};
  Syscall(SYS_fstat, descriptor_, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

void KeptFile::Close() {
  if (IsAt(descriptor_)) Syscall(SYS_close, descriptor_);
  descriptor_ = -EBADF;
}

void KeptFile::ForgetIfLost() {
  if (is_open() && !IsAt(descriptor_)) descriptor_ = -EBADF;
}

bool KeptFile::IsAt(long descriptor) const {
  struct stat status{};
  return descriptor >= 0 && Syscall(SYS_fstat, descriptor, &status) == 0 && status.st_dev == device_ &&
         status.st_ino == inode_;
}

bool KeptFile::IsDeleted() const {
  struct stat status{};
  return is_open() && Syscall(SYS_fstat, descriptor_, &status) == 0 && status.st_nlink == 0;
}

long KeptFile::OverwriteWith(long source) const {
  const long size = Syscall(SYS_lseek, source, 0, SEEK_END);
  const long bytes = size < 0 ? size : Syscall(SYS_mmap, nullptr, size, PROT_READ, MAP_SHARED, source, 0);
  if (bytes < 0) return bytes;
  long result = Syscall(SYS_fallocate, descriptor_, FALLOC_FL_KEEP_SIZE, 0, size);
  if (result == 0 || result == -EOPNOTSUPP) {
    Syscall(SYS_lseek, descriptor_, 0, SEEK_SET);
    result = WriteAll(descriptor_, {reinterpret_cast<const std::byte*>(bytes), static_cast<size_t>(size)});
  }
  if (result == 0) result = Syscall(SYS_ftruncate, descriptor_, size);
  Syscall(SYS_munmap, bytes, size);
  return result;
}

FileHandover::FileHandover(KeptFile& file) : file_(file) {
  // An abstract name that nobody can guess: the sender may be in another network namespace, among strangers.
  constexpr long kNameBytes = 16;
  address_.sun_family = AF_UNIX;
  if (Syscall(SYS_getrandom, address_.sun_path + 1, kNameBytes, GRND_NONBLOCK) != kNameBytes) return;
  socket_.Keep(NewSocket());
  if (Syscall(SYS_bind, socket_.descriptor(), &address_, sizeof address_) < 0) socket_.Close();
}

void FileHandover::Send() const {
  if (!file_.is_open() || !socket_.is_open()) return;
  Envelope envelope;
  envelope.Put(static_cast<int>(file_.descriptor()));
  envelope.message.msg_name = const_cast<sockaddr_un*>(&address_);
  envelope.message.msg_namelen = sizeof address_;
  const long socket = NewSocket();
  Syscall(SYS_sendmsg, socket, &envelope.message, 0);
  Syscall(SYS_close, socket);
}

void FileHandover::Receive() {
  Envelope envelope;
  socket_.ForgetIfLost();
  Syscall(SYS_recvmsg, socket_.descriptor(), &envelope.message, MSG_CMSG_CLOEXEC);
  socket_.Close();
  const long received = envelope.Take();
  file_.descriptor_ = -EBADF;
  if (file_.IsAt(received)) {
    file_.Keep(received);
  } else if (received >= 0) {
    Syscall(SYS_close, received);
  }
}

}  // namespace flip::runtime
