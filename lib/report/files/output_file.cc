#include "report/files/output_file.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ext/stdio_filebuf.h>
#include <filesystem>
#include <iostream>
#include <system_error>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "report/files/protected_files.h"
#include "report/files/temporary_path.h"

namespace flip::report {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTemporaryPrefix = ".flip-";
constexpr int kWriteFlags = O_WRONLY | O_CLOEXEC;

[[noreturn]] void FailToWrite(const std::string& name, int fault = errno) {
  throw Error("cannot write " + name + ": " + std::generic_category().message(fault));
}

fs::path DirectoryOf(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

// Its links, to which /dev/stdout leads, stand for open descriptors and not for names.
bool IsInProc(const fs::path& file) {
  struct statfs system{};
  return statfs(DirectoryOf(file).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// The file need not exist.
fs::path FollowLinks(const std::string& name) {
  constexpr int kMostLinks = 40;
  fs::path file = name;
  for (int link = 0; link < kMostLinks; ++link) {
    std::error_code is_no_link;
    const fs::path next = fs::read_symlink(file, is_no_link);
    if (is_no_link || IsInProc(file)) return file;
    file = file.parent_path() / next;
  }
  FailToWrite(name, ELOOP);
}

// Whether it is written in place, since a rename would replace the device or the pipe itself.
bool IsStream(const fs::path& file) {
  std::error_code ignored;  // Opening the file reports the same fault.
  return IsInProc(file) || fs::is_other(file, ignored);
}

// One of the command's own descriptors keeps its position, so that `-o /dev/stdout >>log` appends.
int OpenStream(const fs::path& file) {
  std::error_code ignored;
  if (int own = 0; fs::equivalent(DirectoryOf(file), "/proc/self/fd", ignored) &&
                   absl::SimpleAtoi(file.filename().native(), &own)) {
    return fcntl(own, F_DUPFD_CLOEXEC, 0);
  }
  return open(file.c_str(), kWriteFlags | O_APPEND);
}

// Keeps the reason why a write failed, since the writer goes on and changes errno.
class CheckedBuffer : public std::streambuf {
 public:
  explicit CheckedBuffer(std::streambuf& target) : target_(target) {}

  void Write(const std::string& name, const WriteContents& write) {
    std::ostream out(this);
    write(out);
    if (!out.flush()) FailToWrite(name, fault_);
  }

 private:
  bool Check(bool has_worked) {
    if (!has_worked) fault_ = errno;
    return has_worked;
  }

  std::streamsize xsputn(const char* text, std::streamsize size) override {
    return Check(target_.sputn(text, size) == size) ? size : 0;
  }
  int overflow(int byte) override { return Check(target_.sputc(static_cast<char>(byte)) != EOF) ? 0 : EOF; }
  int sync() override { return Check(target_.pubsync() == 0) ? 0 : -1; }

  std::streambuf& target_;
  int fault_ = EIO;
};

// Takes the result of open(), and closes it. That is when network file systems report a full disk.
void Fill(int descriptor, const std::string& name, const WriteContents& write) {
  if (descriptor < 0) FailToWrite(name);
  constexpr size_t kBufferBytes = size_t{64} << 10;
  __gnu_cxx::stdio_filebuf<char> buffer(descriptor, std::ios::out | std::ios::binary, kBufferBytes);
  if (!buffer.is_open()) FailToWrite(name);
  CheckedBuffer(buffer).Write(name, write);
  if (buffer.close() == nullptr) FailToWrite(name);
}

void CheckFile(const std::string& name, const fs::path& file) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) FailToWrite(name, EISDIR);
  RefuseToReplace(name, file);
  if (access(file.c_str(), W_OK) != 0 && errno != ENOENT) FailToWrite(name);
  if (access(DirectoryOf(file).c_str(), W_OK) != 0) FailToWrite(name);
}

// Before any contents, since the older file may be private. Only root can give a file away.
void TakeOverPermissions(const fs::path& file, int descriptor) {
  struct stat old{};
  if (stat(file.c_str(), &old) != 0) return;
  if (fchown(descriptor, old.st_uid, old.st_gid) != 0) std::ignore = fchown(descriptor, -1, old.st_gid);
  fchmod(descriptor, old.st_mode & ACCESSPERMS);
}

// Leaves the whole contents of `file` at `draft`. Where the file system has files without a name, it is one
// until then, so that even SIGKILL leaves nothing.
void WriteDraft(const fs::path& draft, const fs::path& file, const std::string& name,
                const WriteContents& write) {
  const fs::path descriptors = "/proc/self/fd";
  int descriptor =
      IsInProc(descriptors / "0") ? open(DirectoryOf(file).c_str(), kWriteFlags | O_TMPFILE, 0666) : -1;
  const bool is_nameless = descriptor >= 0;
  if (!is_nameless) descriptor = open(draft.c_str(), kWriteFlags | O_CREAT | O_EXCL, 0666);
  if (descriptor < 0) FailToWrite(name);
  const absl::Cleanup release = [&] { close(descriptor); };
  TakeOverPermissions(file, descriptor);
  Fill(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name, write);
  const fs::path handle = descriptors / std::to_string(descriptor);
  if (is_nameless && linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0)
    FailToWrite(name);
}

bool IsTaken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void MoveEntries(const fs::path& draft, const fs::path& target, const std::string& name) {
  if (!IsTaken(target)) {
    fs::create_directories(target.parent_path());
    return fs::rename(draft, target);
  }
  const std::vector<fs::path> entries(fs::directory_iterator(draft), {});
  for (const fs::path& entry : entries) {
    if (IsTaken(target / entry.filename())) FailToWrite(name / entry.filename(), EEXIST);
  }
  for (const fs::path& entry : entries) fs::rename(entry, target / entry.filename());
}

}  // namespace

bool IsStandardOutput(const std::string& path) { return path.empty() || path == "-"; }

void CheckOutput(const std::string& path) {
  if (IsStandardOutput(path)) return;
  if (const fs::path file = FollowLinks(path); !IsStream(file)) CheckFile(path, file);
}

void WriteOutput(const std::string& path, const WriteContents& write) {
  if (IsStandardOutput(path)) return CheckedBuffer(*std::cout.rdbuf()).Write("to standard output", write);
  const fs::path file = FollowLinks(path);
  if (IsStream(file)) return Fill(OpenStream(file), path, write);
  const TemporaryPath draft(DirectoryOf(file) / kTemporaryPrefix);
  WriteDraft(draft.path(), file, path, write);
  CheckFile(path, file);  // Only now are all inputs known, since `write` may read more.
  if (std::rename(draft.path().c_str(), file.c_str()) != 0) FailToWrite(path);
}

void WriteIfMissing(const std::string& path, const WriteContents& write) {
  if (IsTaken(path)) return;
  const TemporaryPath draft(DirectoryOf(path) / kTemporaryPrefix);
  WriteDraft(draft.path(), path, path, write);
  if (!IsTaken(path) && std::rename(draft.path().c_str(), path.c_str()) != 0) FailToWrite(path);
}

void WriteDirectory(const std::string& path, const std::function<void(const std::string& directory)>& write) {
  try {
    fs::path target = fs::weakly_canonical(fs::absolute(FollowLinks(path)));
    if (!target.has_filename()) target = target.parent_path();
    // The target itself may be a mount point, or all that the user can write to.
    fs::path nearest = target;
    while (!IsTaken(nearest)) nearest = nearest.parent_path();
    const TemporaryPath draft(nearest / kTemporaryPrefix);
    fs::create_directory(draft.path());
    write(draft.path());
    const HeldSignals held;
    MoveEntries(draft.path(), target, path);
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot write into the directory " + path + ": " + error.code().message());
  }
}

void WriteMember(const std::string& path, const std::string& name, const WriteContents& write) {
  Fill(open(path.c_str(), kWriteFlags | O_CREAT | O_EXCL, 0666), name, write);
}

}  // namespace flip::report
