#include "runtime/output/presence.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <optional>
#include <string_view>

#include "format/entry_names.h"
#include "runtime/os/clock.h"
#include "runtime/os/fixed_text.h"
#include "runtime/output/entries.h"

namespace flip::runtime {
namespace {

using Name = FixedText<160>;

constexpr int64_t kLeastPatienceS = 5 * kPresencePeriodNs / 1'000'000'000;

uint64_t NumberAt(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// The start time tells apart processes that have had the same id.
struct ProcessStatus {
  uint64_t pid = 0;
  uint64_t start_time = 0;
  bool has_ended = false;
};

std::optional<ProcessStatus> ReadStatus(const char* path) {
  std::array<char, 1024> buffer;
  const std::string_view line = ReadSmallFile(path, buffer);
  const size_t name_end = line.rfind(')');
  if (name_end == std::string_view::npos) return std::nullopt;
  // Numbered as in proc(5).
  const auto field = [&](int number) {
    std::string_view rest = line;
    rest.remove_prefix(name_end);
    for (int at = 2; at < number; ++at) rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    return rest;
  };
  // A process whose first thread has left looks like a zombie too, but has other threads.
  return ProcessStatus{NumberAt(line), NumberAt(field(22)),
                       field(3).starts_with('Z') && NumberAt(field(20)) <= 1};
}

// It is the same for the processes that share this /proc, and so agree on what a process id means.
Name MachinePrefix() {
  std::array<char, 36> boot_id;
  struct stat proc{};
  Syscall(SYS_newfstatat, AT_FDCWD, "/proc", &proc, 0);
  return Name(format::kRunningPrefix, ReadSmallFile("/proc/sys/kernel/random/boot_id", boot_id), "-",
              proc.st_dev, ".");
}

Name OwnName(const Name& machine) {
  const ProcessStatus own =
      ReadStatus("/proc/self/stat").value_or(ProcessStatus{.pid = static_cast<uint64_t>(ProcessId())});
  return Name(machine.view(), own.pid, ".", own.start_time);
}

// Takes PID.START. Empty if /proc does not tell, as when it hides other users' processes.
std::optional<bool> IsRunningHere(std::string_view process) {
  const uint64_t pid = NumberAt(process);
  process.remove_prefix(process.find('.') + 1);
  if (const std::optional<ProcessStatus> status = ReadStatus(Name("/proc/", pid, "/stat").c_str()))
    return !status->has_ended && status->start_time == NumberAt(process);
  if (Exists(AT_FDCWD, "/proc/self/stat") && Syscall(SYS_kill, pid, 0) == -ESRCH) return false;
  return std::nullopt;
}

// The snapshot thread wakes ever more rarely, so an old run may be silent for longer.
bool WasMarkedLately(long directory, const char* name) {
  struct stat mark{};
  if (Syscall(SYS_newfstatat, directory, name, &mark, 0) != 0) return false;
  struct stat run = mark;
  Syscall(SYS_newfstatat, directory, format::kRunFile, &run, 0);
  const int64_t age_s = std::max<int64_t>(mark.st_mtime - run.st_mtime, 0);
  const auto now_s = static_cast<int64_t>(ReadClockNs(CLOCK_REALTIME).value_or(0) / 1'000'000'000);
  return now_s - mark.st_mtime < kLeastPatienceS + age_s / 16;
}

}  // namespace

void MarkPresence(long directory) {
  const Name name = OwnName(MachinePrefix());
  if (WriteNewFile(directory, name.c_str(), "") == -EEXIST)
    Syscall(SYS_utimensat, directory, name.c_str(), nullptr, 0);
}

void UnmarkPresence(long directory) { Syscall(SYS_unlinkat, directory, OwnName(MachinePrefix()).c_str(), 0); }

bool IsAnotherPresent(long directory) {
  const Name machine = MachinePrefix();
  const Name own = OwnName(machine);
  return AnyEntry(directory, [&](const char* entry) {
    const std::string_view name = entry;
    if (!name.starts_with(format::kRunningPrefix) || name == own.view()) return false;
    const std::optional<bool> is_running =
        name.starts_with(machine.view()) ? IsRunningHere(entry + machine.view().size()) : std::nullopt;
    if (is_running ? *is_running : WasMarkedLately(directory, entry)) return true;
    Syscall(SYS_unlinkat, directory, entry, 0);
    return false;
  });
}

}  // namespace flip::runtime
