#include "runtime/output/run_directory.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/run_id.h"
#include "format/entry_names.h"
#include "runtime/os/clock.h"
#include "runtime/os/wait_until.h"
#include "runtime/os/warnings.h"
#include "runtime/output/entries.h"
#include "runtime/output/own_entries.h"
#include "runtime/output/presence.h"

namespace flip::runtime {
namespace {

constexpr size_t kMaxRunLine = 256;
constexpr std::string_view kSuffix = ".flip";

// Runs that start together race for the directory; each loser looks again.
constexpr int kMaxAttempts = 200;
constexpr long kLookAgain = -EAGAIN;
constexpr long kInUse = -EUSERS;

// After this long, whoever is waited for must have been killed.
constexpr uint64_t kLongestTurnNs = 30'000'000'000;
constexpr uint64_t kLongestFirstWriteNs = 1'000'000'000;

bool HasRunLine(long directory, std::string_view line) {
  std::array<char, kMaxRunLine> buffer;
  return ReadSmallFile(format::kRunFile, buffer, directory) == line;
}

RunDirectory::Identity IdentityOf(long directory, const char* path = "") {
  struct stat status{};
  Syscall(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH);
  return {status.st_dev, status.st_ino};
}

std::string Line(std::string_view text) { return std::string(text.substr(0, kMaxRunLine - 2)) + "\n"; }

// Profiles are moved aside within the parent, so the last part must be the directory's own name.
PathText OwnPathOf(std::string_view given) {
  while (given.size() > 1 && given.ends_with('/')) given.remove_suffix(1);
  const PathText path(given);
  struct stat status{};
  const bool is_alias =
      given.ends_with('.') || (lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode));
  std::array<char, PATH_MAX> real;
  return is_alias && realpath(path.c_str(), real.data()) != nullptr ? PathText(real.data()) : path;
}

PathText NumberedPath(std::string_view path, uint64_t number) {
  if (number == 0) return PathText(path);
  if (path.ends_with(kSuffix)) path.remove_suffix(kSuffix.size());
  return PathText(path, ".", number, kSuffix);
}

std::string_view DescribeFault(long result) {
  if (result == -ENOTEMPTY || result == -ENOTDIR) return "something that is not a profile is in the way";
  if (result == -EXDEV || result == -EBUSY) return "it is a mount point, and holds an earlier profile";
  return ErrorText(result);
}

}  // namespace

bool RunHasDirectory(std::string_view path, std::string_view run_id) {
  const PathText wanted = OwnPathOf(path);
  const FixedText<kMaxRunLine> line(SplitRunId(run_id).job.substr(0, kMaxRunLine - 2), "\n");
  for (uint64_t number = 0;; ++number) {
    const long directory = OpenDirectory(NumberedPath(wanted.view(), number).c_str());
    if (directory < 0 && number > 0) return false;
    if (directory < 0) continue;
    const bool is_own = HasRunLine(directory, line.view());
    Syscall(SYS_close, directory);
    if (is_own) return true;
  }
}

RunDirectory::RunDirectory(const std::string& path, const std::string& run_id)
    : wanted_path_(OwnPathOf(path).view()) {
  const RunId run = SplitRunId(run_id);
  run_line_ = Line(run.job);
  if (const std::string job = BatchJob(); !job.empty()) job_line_ = Line(job);
  if (!run.seat.empty()) {
    launcher_file_ = std::string(format::kLauncherPrefix) + std::string(run.seat);
    launcher_line_ = Line(run.launcher);
  }
  const size_t name = wanted_path_.rfind('/') + 1;
  turn_path_ = wanted_path_.substr(0, name) + ".flip-" +
               std::to_string(std::hash<std::string>()(run_line_ + wanted_path_.substr(name)));

  const long directory = Open();
  const long result = directory < 0 ? directory : Syscall(SYS_faccessat, directory, ".", W_OK);
  if (result == 0) {
    path_ = Numbered(number_).view();
    identity_ = IdentityOf(directory);
    MarkPresence(directory);
    if (!launcher_file_.empty()) WriteNewFile(directory, launcher_file_.c_str(), launcher_line_);
    if (IsFirstToTell(directory)) Print({wanted_path_, " is in use, so this run's profile is ", path_});
  }
  if (directory >= 0) Syscall(SYS_close, directory);
  if (result < 0) {
    throw Error("cannot write the profile " + wanted_path_ + ": " + std::string(DescribeFault(result)) +
                "; choose another with -o or FLIP_OUTPUT");
  }
  has_started_ = is_present_ = true;
  marked_ns_ = MonotonicNs();
}

// The ranks of a run must agree, though what each sees of other runs can differ from one moment to the next.
// So one of them chooses while the others wait. It gets its turn by mkdir, which is atomic without file
// locks.
long RunDirectory::Open() const {
  long directory = Find();
  if (directory >= 0) return directory;
  long turn = 0;
  WaitUntil(
      [&] {
        return (turn = Syscall(SYS_mkdirat, AT_FDCWD, turn_path_.c_str(), 0777)) != -EEXIST ||
               (directory = Find()) >= 0;
      },
      kLongestTurnNs);
  if (directory >= 0) return directory;
  directory = Find();
  if (directory < 0) directory = Claim();
  if (turn == 0 || turn == -EEXIST) Syscall(SYS_unlinkat, AT_FDCWD, turn_path_.c_str(), AT_REMOVEDIR);
  return directory;
}

void RunDirectory::Notice(long directory) {
  if (const Identity identity = IdentityOf(directory); std::exchange(identity_, identity) != identity) {
    MarkPresence(directory);
    is_present_ = true;
  }
  if (IsFirstToTell(directory))
    WarnLater(
        {wanted_path_, " is in use, so this run's profile is ", Numbered(std::atomic_ref(number_)).view()});
}

void RunDirectory::Stay() {
  const uint64_t now_ns = MonotonicNs();
  if (is_present_ && now_ns - marked_ns_ < kPresencePeriodNs) return;
  const long directory = Find();
  if (directory < 0) return;
  MarkPresence(directory);
  Syscall(SYS_close, directory);
  is_present_ = true;
  marked_ns_ = now_ns;
}

void RunDirectory::Leave(long directory) {
  if (std::exchange(is_present_, false)) UnmarkPresence(directory);
}

PathText RunDirectory::Numbered(uint64_t number) const { return NumberedPath(wanted_path_, number); }

uint64_t RunDirectory::FirstFreeNumber() const {
  uint64_t number = 1;
  while (Exists(AT_FDCWD, Numbered(number).c_str())) ++number;
  return number;
}

bool RunDirectory::BelongsToRun(long directory) const {
  if (!HasRunLine(directory, run_line_)) return false;
  if (launcher_file_.empty()) return true;
  std::array<char, kMaxRunLine> buffer;
  const std::string_view line = ReadSmallFile(launcher_file_.c_str(), buffer, directory);
  return line.empty() || line == launcher_line_;
}

// Of all the processes of a run, only one says that the profile is not where it was asked for.
bool RunDirectory::IsFirstToTell(long directory) const {
  return std::atomic_ref(number_) > 0 && WriteNewFile(directory, format::kAnnouncedFile, "") == 0;
}

long RunDirectory::OpenIfOwn(uint64_t number) const {
  const long directory = OpenDirectory(Numbered(number).c_str());
  if (directory < 0) return directory;
  if (BelongsToRun(directory)) {
    std::atomic_ref(number_).store(number);
    return directory;
  }
  Syscall(SYS_close, directory);
  return kInUse;
}

long RunDirectory::Find() const {
  if (const uint64_t last = std::atomic_ref(number_); last > 0) {
    if (const long directory = OpenIfOwn(last); directory >= 0) return directory;
  }
  for (uint64_t number = 0;; ++number) {
    const long directory = OpenIfOwn(number);
    if (directory >= 0) return directory;
    if (number > 0 && directory != kInUse && !Exists(AT_FDCWD, Numbered(number).c_str())) return directory;
  }
}

long RunDirectory::Claim() const {
  for (uint64_t number = 0;; ++number) {
    long result = kLookAgain;
    for (int attempt = 0; attempt < kMaxAttempts && result == kLookAgain; ++attempt) result = ClaimAt(number);
    if (result == kLookAgain) result = -ENOTEMPTY;
    if (result >= 0) std::atomic_ref(number_).store(number);
    // Once the program runs, it is too late to ask for another path.
    const bool goes_on =
        result == kInUse || ((number > 0 || has_started_) && (result == -ENOTEMPTY || result == -ENOTDIR));
    if (!goes_on) return result;
  }
}

// Returns a descriptor if the directory of this number has become the run's.
long RunDirectory::ClaimAt(uint64_t number) const {
  const PathText path = Numbered(number);
  const long made = Syscall(SYS_mkdirat, AT_FDCWD, path.c_str(), 0777);
  if (made < 0 && made != -EEXIST) return made;
  const long directory = OpenDirectory(path.c_str());
  if (directory == -EACCES && made < 0 && number > 0) return kInUse;
  if (directory < 0) return directory == -ENOENT ? kLookAgain : directory;

  long result = 0;
  if (!Exists(directory, format::kRunFile)) {
    result = TakeEmpty(directory);
  } else {
    WaitUntil([&] { return !HasRunLine(directory, ""); }, kLongestFirstWriteNs);
    if (BelongsToRun(directory)) return directory;
    result = number > 0 || IsAnotherPresent(directory) ? kInUse : TakeOver(directory);
  }
  if (result == 0) {
    if (!job_line_.empty()) WriteNewFile(directory, format::kJobFile, job_line_);
    return directory;
  }
  Syscall(SYS_close, directory);
  if (made == 0 && result != kLookAgain) Syscall(SYS_unlinkat, AT_FDCWD, path.c_str(), AT_REMOVEDIR);
  return result;
}

long RunDirectory::TakeEmpty(long directory) const {
  if (AnyEntry(directory, [](std::string_view name) { return !name.starts_with(format::kRunningPrefix); }))
    return Exists(directory, format::kRunFile) ? kLookAgain : -ENOTEMPTY;
  MarkPresence(directory);  // First, or another run could take this one for ended.
  const long result = WriteNewFile(directory, format::kRunFile, run_line_);
  if (result < 0) UnmarkPresence(directory);
  return result == -EEXIST || result == -ENOENT || result == -ESTALE ? kLookAgain : result;
}

// Of two runs that mark their presence and then look, at least one sees the other. So only one moves files.
long RunDirectory::TakeOver(long directory) const {
  MarkPresence(directory);
  const long result = IsAnotherPresent(directory) ? kInUse : MoveAside(directory);
  if (result < 0) UnmarkPresence(directory);
  return result;
}

// Returns 0 if the directory stays, and is now this run's.
long RunDirectory::MoveAside(long directory) const {
  const PathText aside = Numbered(FirstFreeNumber());
  if (IdentityOf(directory) != IdentityOf(AT_FDCWD, wanted_path_.c_str())) return kLookAgain;
  // A directory of another name is the user's, even while it holds nothing else.
  const bool moves_whole = wanted_path_.ends_with(kSuffix) && HoldsOnlyOwnEntries(directory);
  long result = moves_whole ? Syscall(SYS_renameat, AT_FDCWD, wanted_path_.c_str(), AT_FDCWD, aside.c_str())
                            : Syscall(SYS_mkdirat, AT_FDCWD, aside.c_str(), 0777);
  if (result == 0 && !moves_whole) {
    const long target = OpenDirectory(aside.c_str());
    result = target < 0 ? target : MoveOwnEntries(directory, target);
    if (target >= 0) Syscall(SYS_close, target);
    if (result < 0) Syscall(SYS_unlinkat, AT_FDCWD, aside.c_str(), AT_REMOVEDIR);
  }
  if (result < 0) return result == -EEXIST || result == -ENOTEMPTY || result == -ENOENT ? kLookAgain : result;
  Print({"moved the earlier profile to ", aside.view()});
  if (moves_whole) return kLookAgain;

  const FixedText<20> draft(format::kRunFile, format::kTemporarySuffix);
  result = WriteNewFile(directory, draft.c_str(), run_line_);
  return result < 0 ? result : Syscall(SYS_renameat, directory, draft.c_str(), directory, format::kRunFile);
}

}  // namespace flip::runtime
