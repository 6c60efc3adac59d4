#include "runtime/trace/roll_call.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "base/run_id.h"
#include "runtime/os/clock.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constexpr const char* kVerdictLink = "verdict";
constexpr std::string_view kRankPrefix = "rank.";
constexpr std::string_view kAll = "all";
constexpr std::string_view kSome = "some";
constexpr uint64_t kPatienceNs = 1'000'000'000;

template <typename Condition>
void WaitUntil(Condition condition) {
  const uint64_t deadline_ns = MonotonicNs() + kPatienceNs;
  for (timespec pause{.tv_sec = 0, .tv_nsec = 250'000}; !condition() && MonotonicNs() < deadline_ns;) {
    Syscall(SYS_nanosleep, &pause, nullptr);
    pause.tv_nsec = std::min<long>(2 * pause.tv_nsec, kPatienceNs / 10);
  }
}

uint32_t CountRanks(long folder) {
  Syscall(SYS_lseek, folder, 0, SEEK_SET);
  uint32_t ranks = 0;
  alignas(dirent64) std::array<char, 4096> buffer;
  for (long size = 0; (size = Syscall(SYS_getdents64, folder, buffer.data(), buffer.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[offset]);
      ranks += std::string_view(entry->d_name).starts_with(kRankPrefix) ? 1 : 0;
      offset += entry->d_reclen;
    }
  }
  return ranks;
}

std::optional<bool> ReadVerdict(long folder) {
  std::array<char, 8> text{};
  if (Syscall(SYS_readlinkat, folder, kVerdictLink, text.data(), text.size() - 1) <= 0) return std::nullopt;
  return text.data() == kAll;
}

}  // namespace

// The folder is named after the launcher's job, since --run can send several jobs to one profile.
RollCall::RollCall(const RunDirectory& directory) : directory_(directory) {
  const std::optional<Rank> rank = RankFromLauncher();
  if (!rank || rank->run.empty() || rank->ranks == 1) return;
  folder_ = "flip-roll-call." + std::string(SplitRunId(rank->run).job);
  const long profile = directory_.Open();
  if (profile < 0) return;
  Syscall(SYS_mkdirat, profile, folder_.c_str(), 0777);
  const std::string name = std::string(kRankPrefix) + std::to_string(rank->rank);
  const long file =
      Syscall(SYS_openat, profile, (folder_ + "/" + name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  Syscall(SYS_close, profile);
  if (file < 0) return;
  Syscall(SYS_close, file);
  own_file_ = name;
}

bool RollCall::AreAllPresent(uint32_t rank, uint32_t ranks) const {
  const long folder = own_file_.empty() ? -1 : OpenFolder();
  if (folder < 0) return false;
  const bool verdict = Decide(folder, rank, ranks);
  Syscall(SYS_unlinkat, folder, own_file_.c_str(), 0);
  Syscall(SYS_close, folder);
  return verdict;
}

// The others leave the counting to rank 0 for a while, or a large job would list the folder thousands of
// times.
bool RollCall::Decide(long folder, uint32_t rank, uint32_t ranks) const {
  WaitUntil([&] { return ReadVerdict(folder).has_value() || (rank == 0 && CountRanks(folder) == ranks); });
  if (const std::optional<bool> verdict = ReadVerdict(folder)) return *verdict;
  const bool are_all = CountRanks(folder) == ranks;
  const long result =
      Syscall(SYS_symlinkat, std::string(are_all ? kAll : kSome).c_str(), folder, kVerdictLink);
  if (result == 0) return are_all;
  // Should there be no verdict yet, a later one must not count on this rank.
  Syscall(SYS_unlinkat, folder, own_file_.c_str(), 0);
  WaitUntil([&] { return result != -EEXIST || ReadVerdict(folder).has_value(); });
  return ReadVerdict(folder).value_or(false);
}

void RollCall::Dismiss() const {
  const long profile = directory_.Open();
  if (profile < 0) return;
  Syscall(SYS_unlinkat, profile, (folder_ + "/" + kVerdictLink).c_str(), 0);
  Syscall(SYS_unlinkat, profile, folder_.c_str(), AT_REMOVEDIR);
  Syscall(SYS_close, profile);
}

long RollCall::OpenFolder() const {
  const long profile = directory_.Open();
  if (profile < 0) return profile;
  const long folder = Syscall(SYS_openat, profile, folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  Syscall(SYS_close, profile);
  return folder;
}

}  // namespace flip::runtime
