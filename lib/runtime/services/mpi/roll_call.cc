#include "runtime/services/mpi/roll_call.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include "base/run_id.h"
#include "format/entry_names.h"
#include "runtime/os/system.h"
#include "runtime/os/wait_until.h"
#include "runtime/output/entries.h"

namespace flip::runtime {
namespace {

constexpr const char* kVerdictLink = "verdict";
constexpr std::string_view kRankPrefix = "rank.";
constexpr std::string_view kAll = "all";
constexpr std::string_view kSome = "some";
constexpr uint64_t kPatienceNs = 1'000'000'000;
// Rank 0 counts for as long as files keep coming. It is silent only if the folder is an earlier job's.
constexpr uint64_t kPatienceWithRankZeroNs = 10 * kPatienceNs;

class Folder {
 public:
  Folder(const RunDirectory& profile, const std::string& name) : profile_(profile.Open()), name_(name) {}
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { Syscall(SYS_close, profile_); }

  [[nodiscard]] bool Make() const { return Syscall(SYS_mkdirat, profile_, name_.c_str(), 0777) == 0; }

  void Remove() const {
    for (const std::string& name : Names()) Unlink(name);
    Syscall(SYS_unlinkat, profile_, name_.c_str(), AT_REMOVEDIR);
  }

  [[nodiscard]] bool Add(const std::string& name) const {
    const long file =
        Syscall(SYS_openat, profile_, PathOf(name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    Syscall(SYS_close, file);
    return file >= 0;
  }

  void Unlink(const std::string& name) const { Syscall(SYS_unlinkat, profile_, PathOf(name).c_str(), 0); }

  [[nodiscard]] std::vector<std::string> Names() const {
    std::vector<std::string> names;
    const long folder = Open();
    AnyEntry(folder, [&](const char* name) {
      if (*name != '.') names.emplace_back(name);
      return false;
    });
    Syscall(SYS_close, folder);
    return names;
  }

  [[nodiscard]] std::optional<bool> Verdict() const {
    std::array<char, 8> text{};
    const long folder = Open();
    const long size = Syscall(SYS_readlinkat, folder, kVerdictLink, text.data(), text.size() - 1);
    Syscall(SYS_close, folder);
    return size > 0 ? std::optional(text.data() == kAll) : std::nullopt;
  }

  // Returns the verdict, which is the first that any rank has proposed.
  [[nodiscard]] bool Propose(bool are_all) const {
    const long result = Syscall(SYS_symlinkat, std::string(are_all ? kAll : kSome).c_str(), profile_,
                                PathOf(kVerdictLink).c_str());
    if (result == 0) return are_all;
    return result == -EEXIST && WaitUntil([&] { return Verdict().has_value(); }, kPatienceNs) &&
           Verdict() == true;
  }

 private:
  [[nodiscard]] std::string PathOf(const std::string& name) const { return name_ + "/" + name; }

  // Anew for each look, since that makes NFS drop what it has cached.
  [[nodiscard]] long Open() const {
    return Syscall(SYS_openat, profile_, name_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  }

  long profile_;
  const std::string& name_;
};

bool CallRoll(const Folder& folder, uint32_t ranks) {
  size_t present = 1;
  const auto have_more_come = [&] {
    const size_t now = 1 + std::ranges::count_if(folder.Names(), [](const std::string& name) {
                         return name.starts_with(kRankPrefix);
                       });
    return std::exchange(present, now) < now;
  };
  while (present < ranks && WaitUntil(have_more_come, kPatienceNs)) {
  }
  return folder.Propose(present == ranks);
}

bool AnswerRoll(const Folder& folder, uint32_t rank) {
  const std::string own_file = std::string(kRankPrefix) + std::to_string(rank);
  if (!WaitUntil([&] { return !folder.Verdict().has_value() && folder.Add(own_file); }, kPatienceNs))
    return false;
  WaitUntil([&] { return folder.Verdict().has_value(); }, kPatienceWithRankZeroNs);
  folder.Unlink(own_file);  // Should there be no verdict yet, a later one must not count on this rank.
  const std::optional<bool> verdict = folder.Verdict();
  return verdict ? *verdict : folder.Propose(false);
}

}  // namespace

// The folder is named after the launcher's job, since --run can send several jobs to one profile.
RollCall::RollCall(const RunDirectory& directory) : directory_(directory) {
  const std::optional<Rank> rank = RankFromLauncher();
  if (!rank || rank->run.empty() || rank->ranks == 1) return;
  rank_ = rank->rank;
  const std::string name = std::string(format::kRollCallPrefix) + std::string(SplitRunId(rank->run).job);
  if (rank_ == 0) {
    const Folder folder(directory_, name);
    folder.Remove();
    if (!folder.Make()) return;
  }
  folder_ = name;
}

bool RollCall::AreAllPresent(uint32_t ranks) const {
  if (folder_.empty()) return false;
  const Folder folder(directory_, folder_);
  return rank_ == 0 ? CallRoll(folder, ranks) : AnswerRoll(folder, rank_);
}

void RollCall::Dismiss() const { Folder(directory_, folder_).Remove(); }

}  // namespace flip::runtime
