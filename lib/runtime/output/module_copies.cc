#include "runtime/output/module_copies.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/elf/debug_files.h"
#include "base/error.h"
#include "base/text.h"
#include "format/entry_names.h"
#include "runtime/hooks/service.h"
#include "runtime/modules/registry.h"
#include "runtime/os/clock.h"
#include "runtime/os/own_pages.h"
#include "runtime/os/warnings.h"
#include "runtime/output/entries.h"

namespace flip::runtime {
namespace {

constexpr size_t kMaxOriginals = 2 * kMaxModules;
constexpr size_t kMaxBuildIdBytes = 100;  // For the name of a file.
constexpr size_t kMaxCopies = 512;        // Each new one looks at all the others.
constexpr size_t kMaxNeighbours = 1024;
constexpr size_t kPartBytes = size_t{2} << 20;
constexpr uint64_t kFreeSpacePerByte = 20;

using Name = FixedText<255>;

Name DraftName(const std::string& name) { return Name(name, format::kTemporarySuffix); }

std::optional<struct stat> StatusAt(long directory, const char* path) {
  struct stat status{};
  if (Syscall(SYS_newfstatat, directory, path, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
    return std::nullopt;
  return status;
}

bool IsUsers(const std::optional<struct stat>& status) {
  return status && status->st_uid == static_cast<uid_t>(Syscall(SYS_geteuid));
}

// Nobody may read a copy who may not read the original, or cannot reach it.
mode_t ModeOfCopy(const std::string& path) {
  constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
  constexpr mode_t kAllRead = S_IRGRP | S_IROTH;
  const auto allows = [](const std::string& part, mode_t rights) {
    struct stat status{};
    Syscall(SYS_newfstatat, AT_FDCWD, part.c_str(), &status, 0);
    return (status.st_mode & rights) == rights;
  };
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    if (!allows(path.substr(0, end), S_IXGRP | S_IXOTH)) return kPrivate;
  }
  return allows(path, kAllRead) ? kPrivate | kAllRead : kPrivate;
}

long OpenFolder(long run_directory) {
  return Syscall(SYS_openat, run_directory, format::kModulesFolder,
                 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// Moving a folder takes the right to write in it. Whoever has that for the profile must be able to move it
// aside.
long MakeFolder(long run_directory) {
  const long made = Syscall(SYS_mkdirat, run_directory, format::kModulesFolder, 0777);
  if (made < 0 && made != -EEXIST) return made;
  const long folder = OpenFolder(run_directory);
  const std::optional<struct stat> own = StatusAt(folder, "");
  const std::optional<struct stat> run = StatusAt(run_directory, "");
  if (made < 0 || !own || !run) return folder;
  if (own->st_mode != run->st_mode) Syscall(SYS_fchmod, folder, run->st_mode & ALLPERMS);
  // Only root may give it away.
  const uid_t owner = own->st_uid == 0 ? run->st_uid : own->st_uid;
  if (own->st_uid != owner || own->st_gid != run->st_gid) Syscall(SYS_fchown, folder, owner, run->st_gid);
  return folder;
}

// Takes the copy of a profile that lies beside this one. Only the user's own are trusted.
bool LinkToNeighbour(long run_directory, long folder, const std::string& name, size_t size, mode_t mode) {
  const long parent = OpenDirectory("..", run_directory);
  size_t neighbours = 0;
  bool is_linked = false;
  AnyEntry(parent, [&](std::string_view entry) {
    if (!entry.ends_with(".flip")) return false;
    const FixedText<600> path(entry, "/", format::kModulesFolder, "/", name);
    const std::optional<struct stat> status = StatusAt(parent, path.c_str());
    is_linked = IsUsers(status) && S_ISREG(status->st_mode) && std::cmp_equal(status->st_size, size) &&
                (status->st_mode & ALLPERMS & ~mode) == 0 &&
                Syscall(SYS_linkat, parent, path.c_str(), folder, name.c_str(), 0) == 0;
    return is_linked || ++neighbours == kMaxNeighbours;
  });
  Syscall(SYS_close, parent);
  return is_linked;
}

// Why a copy must not be begun; empty if it may. Its draft first gets the full size, so that of two processes
// that begin at once, at least one sees the other.
std::string_view FaultOfRoom(long folder, long draft, uint64_t size, uint64_t limit_bytes) {
  struct statfs disk{};
  const bool knows_disk = Syscall(SYS_fstatfs, folder, &disk) == 0 && disk.f_blocks > 0;
  const auto fault_of_sum = [&](uint64_t bytes) -> std::string_view {
    if (bytes > limit_bytes) return "the copies would exceed the limit that --copy-limit sets";
    if (knows_disk && bytes > disk.f_bavail * disk.f_bsize / kFreeSpacePerByte)
      return "the copies would take over a twentieth of the free space";
    return "";
  };
  if (const std::string_view fault = fault_of_sum(size); !fault.empty()) return fault;
  rlimit file_limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  Syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &file_limit);
  if (size > file_limit.rlim_cur) return "it is larger than `ulimit -f` allows";
  if (const long result = Syscall(SYS_ftruncate, draft, size); result < 0) return ErrorText(result);
  uint64_t bytes = 0;
  size_t copies = 0;
  AnyEntry(folder, [&](const char* entry) {
    if (const auto status = StatusAt(folder, entry)) bytes += status->st_size;
    return ++copies > kMaxCopies;
  });
  if (copies > kMaxCopies) return "it holds 512 copies already";
  return fault_of_sum(bytes);
}

// Where the file system can share blocks between files, the copy takes no time and no room.
bool Clone(const std::string& path, const FileVersion& version, long draft) {
  const long file = Syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  const std::optional<struct stat> status = StatusAt(file, "");
  const bool is_cloned =
      status && FileVersion::Of(*status) == version && Syscall(SYS_ioctl, draft, FICLONE, file) == 0;
  Syscall(SYS_close, file);
  return is_cloned;
}

// A file that has been replaced or deleted leaves its mapping as it was.
bool WasOverwritten(const std::string& path, const FileVersion& version) {
  const std::optional<struct stat> status = StatusAt(AT_FDCWD, path.c_str());
  return status && status->st_dev == version.device && status->st_ino == version.inode &&
         FileVersion::Of(*status) != version;
}

}  // namespace

ModuleCopies::ModuleCopies(uint64_t limit_bytes)
    : limit_bytes_(limit_bytes),
      originals_(limit_bytes > 0 ? ReserveArray<Original*>(kMaxOriginals) : nullptr) {}

void ModuleCopies::AddNewModules() {
  while (originals_ != nullptr && seen_modules_ < Modules().size()) AddModule(*Modules()[seen_modules_++]);
}

void ModuleCopies::ResetInChild() {
  done_ = added_.load();
  copied_bytes_.reset();
}

// Without a build id, nothing could show that a copy is of the module that ran.
void ModuleCopies::AddModule(const Module& module) {
  if (!module.loaded || !module.file || module.build_id.empty() ||
      module.build_id.size() > kMaxBuildIdBytes || module.is_flip ||
      AskServices<&Service::owns_module>(module)) {
    return;
  }
  const bool has_sleds = !module.sleds.functions.empty();
  const bool has_lines = HasLines(*module.image);
  const bool is_code_of_graph = has_sleds || module.index == 0;
  if (!is_code_of_graph && !has_lines && !module.image->FindSection(".gnu_debuglink")) return;
  // What others have installed is not rebuilt by the user.
  if ((!has_sleds || module.plan != nullptr) && !IsUsers(StatusAt(AT_FDCWD, module.path.c_str()))) return;

  if (is_code_of_graph || has_lines) AddFile(module, module.path);
  if (has_lines) return;
  const size_t before = added_;
  for (const std::string& path : DebugFilesBeside(module.path, &*module.image)) {
    if (added_ == before && path != module.path && IsRegularFile(path)) AddFile(module, path);
  }
}

void ModuleCopies::AddFile(const Module& module, const std::string& path) {
  const bool is_module = path == module.path;
  auto original = std::make_unique<Original>();
  original->path = path;
  original->copy_name = BuildIdDigits(module.build_id).append(is_module ? "" : kDebugFileSuffix);
  struct stat status{};
  Syscall(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, 0);
  original->version = is_module ? module.version : FileVersion::Of(status);
  original->mode = ModeOfCopy(path);
  original->bytes = module.file->bytes();
  if (!is_module || module.is_plugin) {
    try {
      original->bytes = original->own_mapping.emplace(path).bytes();
      if (AsText(ElfImage(original->bytes, path).BuildId()) != module.build_id) return;
    } catch (const Error&) {
      return;  // A report would find nothing there either, and says so.
    }
    NoteReservation(original->bytes.data(), original->bytes.size());
  }
  originals_[added_] = original.release();
  ++added_;
}

void ModuleCopies::Step(const RunDirectory& run, uint64_t deadline_ns) {
  const Original& original = *originals_[done_];
  if (const long directory = run.Find(); directory >= 0) {
    const bool goes_on = Advance(original, directory, deadline_ns);
    Syscall(SYS_close, directory);
    if (goes_on) return;
  }
  copied_bytes_.reset();
  ++done_;
  if (original.own_mapping)
    ReleasePages(const_cast<std::byte*>(original.bytes.data()), original.bytes.size());
}

bool ModuleCopies::Advance(const Original& original, long run_directory, uint64_t deadline_ns) {
  long folder = OpenFolder(run_directory);
  if (folder == -ENOENT) folder = MakeFolder(run_directory);
  if (folder < 0) return GiveUp(original, folder, ErrorText(folder));
  const bool goes_on =
      (copied_bytes_ || Claim(original, run_directory, folder)) && CopyPart(original, folder, deadline_ns);
  Syscall(SYS_close, folder);
  return goes_on;
}

// Whoever creates the draft makes the copy.
bool ModuleCopies::Claim(const Original& original, long run_directory, long folder) {
  const std::string& name = original.copy_name;
  if (Exists(folder, name.c_str())) return false;
  const long draft = Syscall(SYS_openat, folder, DraftName(name).c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, original.mode);
  if (draft < 0) return draft != -EEXIST && GiveUp(original, folder, ErrorText(draft));

  const size_t size = original.bytes.size();
  // Another process may have finished since the first look.
  const bool is_there =
      Exists(folder, name.c_str()) || LinkToNeighbour(run_directory, folder, name, size, original.mode);
  const std::string_view fault = is_there ? "" : FaultOfRoom(folder, draft, size, limit_bytes_);
  if (!is_there && fault.empty()) copied_bytes_ = Clone(original.path, original.version, draft) ? size : 0;
  Syscall(SYS_close, draft);
  if (is_there) Syscall(SYS_unlinkat, folder, DraftName(name).c_str(), 0);
  return fault.empty() ? !is_there : GiveUp(original, folder, fault);
}

bool ModuleCopies::CopyPart(const Original& original, long folder, uint64_t deadline_ns) {
  if (MonotonicNs() > deadline_ns) return GiveUp(original, folder, "the program would have to wait too long");
  const Name draft_name = DraftName(original.copy_name);
  const long draft = Syscall(SYS_openat, folder, draft_name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
  if (draft < 0) return GiveUp(original, folder, ErrorText(draft));
  std::span<const std::byte> part = original.bytes.subspan(*copied_bytes_);
  part = part.first(std::min(part.size(), kPartBytes));
  Syscall(SYS_lseek, draft, *copied_bytes_, SEEK_SET);
  // Only the kernel reads the mapping, so a file that has been cut short gives an error and no SIGBUS.
  long result = WriteAll(draft, part);
  Syscall(SYS_madvise, part.data(), part.size(),
          MADV_DONTNEED);                         // Or it would count as the program's memory.
  const long closed = Syscall(SYS_close, draft);  // Network file systems report a full disk only here.
  if (result == 0) result = closed;
  *copied_bytes_ += part.size();
  if (result == 0 && *copied_bytes_ < original.bytes.size()) return true;

  if (WasOverwritten(original.path, original.version))
    return GiveUp(original, folder, "it was overwritten meanwhile");
  if (result == 0)
    result = Syscall(SYS_renameat, folder, draft_name.c_str(), folder, original.copy_name.c_str());
  return result < 0 && GiveUp(original, folder, ErrorText(result));
}

// An empty draft stays, so that no other process of the run tries again.
bool ModuleCopies::GiveUp(const Original& original, long folder, std::string_view reason) {
  const long draft = Syscall(SYS_openat, folder, DraftName(original.copy_name).c_str(),
                             O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
  Syscall(SYS_close, draft);
  if (!std::exchange(has_warned_, true)) {
    WarnLater({"the profile gets no copy of ", original.path, " (", reason,
               "), so keep that file for its lines and calls"});
  }
  return false;
}

bool ModuleCopies::GiveRoomBack(long run_directory) {
  const long folder = OpenFolder(run_directory);
  bool has_freed = false;
  AnyEntry(folder, [&](const char* entry) {
    const std::optional<struct stat> status = StatusAt(folder, entry);
    if (status && status->st_nlink == 1 && status->st_blocks > 0 && format::IsNameOfCopy(entry))
      has_freed = Syscall(SYS_unlinkat, folder, entry, 0) == 0 || has_freed;
    return false;
  });
  Syscall(SYS_close, folder);
  return has_freed;
}

}  // namespace flip::runtime
