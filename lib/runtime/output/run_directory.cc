#include "runtime/output/run_directory.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "base/error.h"
#include "base/run_id.h"
#include "format/records.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kMaxRunLine = 256;
// Processes that start together race for the directory; each loser looks again.
constexpr int kMaxAttempts = 200;
constexpr timespec kPause{.tv_sec = 0, .tv_nsec = 2'000'000};

long OpenDirectory(const char* path) {
  return Syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool HasRunLine(long directory, std::string_view line) {
  std::array<char, kMaxRunLine> buffer;
  return ReadSmallFile(format::kRunFile, buffer, directory) == line;
}

bool Exists(long directory, const char* path) { return Syscall(SYS_faccessat, directory, path, F_OK) == 0; }

bool IsEmpty(long directory) {
  alignas(dirent64) std::array<char, 1024> buffer;
  const long size = Syscall(SYS_getdents64, directory, buffer.data(), buffer.size());
  for (long offset = 0; offset < size;) {
    const auto* entry = reinterpret_cast<const dirent64*>(&buffer[offset]);
    if (const std::string_view name = entry->d_name; name != "." && name != "..") return false;
    offset += entry->d_reclen;
  }
  return true;
}

bool IsAt(long directory, const char* path) {
  struct stat opened{};
  struct stat named{};
  return Syscall(SYS_fstat, directory, &opened) == 0 &&
         Syscall(SYS_newfstatat, AT_FDCWD, path, &named, 0) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

std::string Line(std::string_view text) { return std::string(text.substr(0, kMaxRunLine - 2)) + "\n"; }

long WriteNewFile(long directory, const char* name, std::string_view line) {
  const long file = Syscall(SYS_openat, directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return file;
  const long result = WriteAll(file, std::as_bytes(std::span(line)));
  Syscall(SYS_close, file);
  if (result < 0) Syscall(SYS_unlinkat, directory, name, 0);
  return result;
}

}  // namespace

RunDirectory::RunDirectory(std::string path, const std::string& run_id) : path_(std::move(path)) {
  const RunId run = SplitRunId(run_id);
  run_line_ = Line(run.job);
  if (!run.seat.empty()) {
    launcher_file_ = "flip-launcher." + std::string(run.seat);
    launcher_line_ = Line(run.launcher);
  }
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  long directory = Open();
  if (directory >= 0) {
    NoteIdentity(directory);
    const long writable = Syscall(SYS_faccessat, directory, ".", W_OK);
    if (!launcher_file_.empty()) WriteNewFile(directory, launcher_file_.c_str(), launcher_line_);
    Syscall(SYS_close, directory);
    directory = writable;
  }
  if (directory >= 0) return;
  const std::string fault = directory == -ENOTEMPTY || directory == -ENOTDIR
                                ? "something that is not a profile is in the way"
                                : std::string(ErrorText(directory));
  throw Error("cannot write the profile " + path_ + ": " + fault + "; choose another with -o or FLIP_OUTPUT");
}

void RunDirectory::NoteIdentity(long directory) {
  struct stat status{};
  if (Syscall(SYS_fstat, directory, &status) == 0) identity_ = {status.st_dev, status.st_ino};
}

long RunDirectory::Open() const {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    if (const long directory = Find(); directory >= 0) return directory;
    if (const long result = Create(); result < 0 && result != -EEXIST) return result;
  }
  return -ENOTEMPTY;
}

PathText RunDirectory::Numbered(uint64_t number) const {
  constexpr std::string_view kSuffix = ".flip";
  std::string_view stem = path_;
  if (number == 0) return PathText(stem);
  if (stem.ends_with(kSuffix)) stem.remove_suffix(kSuffix.size());
  return PathText(stem, ".", number, kSuffix);
}

bool RunDirectory::BelongsToRun(long directory) const {
  if (!HasRunLine(directory, run_line_)) return false;
  if (launcher_file_.empty()) return true;
  std::array<char, kMaxRunLine> buffer;
  const std::string_view line = ReadSmallFile(launcher_file_.c_str(), buffer, directory);
  return line.empty() || line == launcher_line_;
}

long RunDirectory::Find() const {
  for (uint64_t number = 0;; ++number) {
    const long directory = OpenDirectory(Numbered(number).c_str());
    if (directory < 0) {
      if (number > 0 && !Exists(AT_FDCWD, Numbered(number).c_str())) return directory;
      continue;
    }
    if (BelongsToRun(directory)) return directory;
    Syscall(SYS_close, directory);
  }
}

// Takes one step towards a directory of this run at the path.
long RunDirectory::Create() const {
  const long made = Syscall(SYS_mkdirat, AT_FDCWD, path_.c_str(), 0777);
  if (made < 0 && made != -EEXIST) return made;
  const long directory = OpenDirectory(path_.c_str());
  if (directory < 0) return directory == -ENOENT ? 0 : directory;

  long result = 0;
  if (IsEmpty(directory)) {
    result = WriteNewFile(directory, format::kRunFile, run_line_);
    if (result < 0 && made == 0) Syscall(SYS_unlinkat, AT_FDCWD, path_.c_str(), AT_REMOVEDIR);
  } else if (!Exists(directory, format::kRunFile)) {
    result = -ENOTEMPTY;
  } else if (HasRunLine(directory, "")) {
    Syscall(SYS_nanosleep, &kPause, nullptr);  // Its creator has yet to write it.
  } else {
    result = MoveAside(directory);
  }
  Syscall(SYS_close, directory);
  return result;
}

// Ranks on many hosts race to do this, and shared file systems often have no locks. Each chooses the number
// before it checks that the earlier profile is still there. So all choose the same, and a loser's rename
// fails rather than moving the winner's new directory.
long RunDirectory::MoveAside(long directory) const {
  uint64_t number = 1;
  while (Exists(AT_FDCWD, Numbered(number).c_str())) ++number;
  if (BelongsToRun(directory) || !IsAt(directory, path_.c_str())) return 0;

  const PathText aside = Numbered(number);
  const long result = Syscall(SYS_renameat, AT_FDCWD, path_.c_str(), AT_FDCWD, aside.c_str());
  if (result == 0) Print({"moved the earlier profile to ", aside.view()});
  return result == -ENOTEMPTY || result == -ENOENT ? 0 : result;
}

}  // namespace flip::runtime
