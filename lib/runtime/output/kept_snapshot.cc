// How a snapshot reaches the disk once the program may have lost the right, or the path, to the directory.

#include <sys/mman.h>

#include "runtime/output/snapshot.h"

namespace flip::runtime {
namespace {

bool IsRefusal(long result) {
  return result == -ENOENT || result == -ENOTDIR || result == -EACCES || result == -EPERM ||
         result == -EROFS || result == -EOVERFLOW;
}

}  // namespace

// The path may lead into the program's jail by now, where FLIP must create nothing.
long Snapshot::OpenRunDirectory() const {
  return may_be_confined_ && !kept_file_.IsDeleted() ? run_.directory.Find() : run_.directory.Open();
}

long Snapshot::UseKeptFile(long result, const Occasion& occasion) {
  may_be_confined_ = may_be_confined_ || occasion.keeps_file;
  if (!may_be_confined_) return result;
  if (result == 0) {
    const long directory = run_.directory.Find();
    const FixedText<170> name(FileStem().view(), format::kProcessSuffix);
    kept_file_.Keep(Syscall(SYS_openat, directory, name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    Syscall(SYS_close, directory);
  }
  if (!IsRefusal(result) || !kept_file_.is_open()) return result;

  // In memory first, so that the file is torn only for the time of one write.
  const long draft = Syscall(SYS_memfd_create, "flip-snapshot", MFD_CLOEXEC);
  if (draft < 0) return draft;
  BeginFile(draft);
  AddProfile(occasion);
  result = FinishFile();
  if (result == 0) result = kept_file_.OverwriteWith(draft);
  Syscall(SYS_close, draft);
  return result;
}

// Only a trial tells: access() knows nothing of Landlock. The file has no name, and is gone at once.
bool Snapshot::IsShutOut() const {
  if (!may_be_confined_) return false;
  const long directory = run_.directory.Find();
  if (directory < 0) return true;
  const long file = Syscall(SYS_openat, directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
  if (file >= 0) Syscall(SYS_close, file);
  Syscall(SYS_close, directory);
  return IsRefusal(file);
}

}  // namespace flip::runtime
