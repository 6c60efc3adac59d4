#include "report/incomplete.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "report/fields.h"
#include "report/rank_list.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::Process;
using analysis::Profile;

// The likely cause of a job's end comes before its effects.
enum class Fate { kAborted, kNotFinalized, kSignalled, kSteppedAside, kSnapshot };

// With the abort code or the signal.
std::optional<std::pair<Fate, int>> FateOf(const Process& process) {
  if (process.aborted()) return std::pair(Fate::kAborted, process.abort_code);
  if (process.ending == format::Ending::kSignal) return std::pair(Fate::kSignalled, process.signal);
  if (process.stepped_aside) return std::pair(Fate::kSteppedAside, 0);
  if (process.ending == format::Ending::kRunning) return std::pair(Fate::kSnapshot, 0);
  if (process.mpi_state == format::MpiState::kInitialized) return std::pair(Fate::kNotFinalized, 0);
  return std::nullopt;
}

struct Group {
  RankList ranks;
  const Process* earliest = nullptr;
};

std::string Describe(Fate fate, const Group& group) {
  const bool one = group.ranks.size() == 1;
  const std::string after =
      absl::StrCat(" after ", FormatDuration(group.earliest->wall_ns), one ? "" : " or more");
  switch (fate) {
    case Fate::kAborted:
      return absl::StrCat("called MPI_Abort with code ", group.earliest->abort_code, after);
    case Fate::kNotFinalized:
      return "ended without MPI_Finalize" + after;
    case Fate::kSignalled:
      return absl::StrCat(one ? "was" : "were", " ended by ", EndingName(*group.earliest), after);
    case Fate::kSteppedAside:
      return "went on without FLIP, which stepped aside" + after;
    case Fate::kSnapshot:
      break;
  }
  return absl::StrCat("left only a snapshot, taken", after, " (killed, or still running)");
}

std::string DescribeJob(const Profile& profile) {
  std::map<std::pair<Fate, int>, Group> groups;
  uint64_t others = std::ranges::count(profile.processes, false, &Process::complete);
  for (const analysis::Rank& rank : profile.job.ranks) {
    const Process& process = profile.processes[rank.process];
    if (!process.complete()) --others;
    const auto fate = FateOf(process);
    if (!fate) continue;
    Group& group = groups[*fate];
    group.ranks.Add(rank.number);
    if (group.earliest == nullptr || process.wall_ns < group.earliest->wall_ns) group.earliest = &process;
  }
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const auto& [fate, group] : groups)
    parts.push_back(group.ranks.Text() + " " + Describe(fate.first, group));
  if (const RankList missing(profile.job.missing); missing.size() > 0) {
    parts.push_back(absl::StrCat(
        missing.Text(), profile.file_faults.empty() ? " left no file, so " : " left no readable file, so ",
        FormatCount(missing.size()), " of ", FormatCount(profile.job.size), " ranks ",
        missing.size() == 1 ? "is" : "are", " missing"));
  }
  if (others > 0)
    parts.push_back(Counted(others, "process that is no rank", "processes that are no ranks") +
                    " did not finish");
  return absl::StrJoin(parts, "; ");
}

std::string DescribeProcesses(const Profile& profile) {
  if (profile.Unfinished() == nullptr) return "";
  const Process& process = *profile.Unfinished();
  const uint64_t others = std::ranges::count(profile.processes, false, &Process::complete) - 1;
  return absl::StrCat(
      "process ", process.pid,
      process.ending == format::Ending::kSignal ? " was ended by " + EndingName(process) + " after "
      : process.stepped_aside                   ? " went on without FLIP, which stepped aside after "
                              : " is still running or was killed; its last snapshot was taken after ",
      FormatDuration(process.wall_ns),
      others > 0 ? ", and " + Counted(others, "other", "others") + " did not finish either" : "");
}

bool AnyMissedReset(const Profile& profile) {
  uint64_t latest_ns = 0;
  for (const Process& process : profile.processes) {
    if (process.unrecorded.reset_ns > 0)
      latest_ns = std::max(latest_ns, process.start_unix_ns + process.unrecorded.reset_ns);
  }
  return std::ranges::any_of(profile.processes, [&](const Process& process) {
    return process.unrecorded.reset_ns == 0 && process.start_unix_ns < latest_ns;
  });
}

}  // namespace

std::string DescribeMismatch(const Profile& profile) {
  if (profile.job.is_comparable) return "";
  return absl::StrCat("The ranks are not compared, since their figures cover spans of time that differ by ",
                      FormatDuration(profile.job.mismatch_ns));
}

std::string DescribeIncomplete(const Profile& profile) {
  if (profile.complete()) return "";
  std::string text = profile.job.ranks.empty() ? DescribeProcesses(profile) : DescribeJob(profile);
  if (!profile.file_faults.empty())
    absl::StrAppend(&text, text.empty() ? "" : "; ", DescribeFileFaults(profile.file_faults));
  return "The profile is incomplete: " + text;
}

std::string DescribeFileFaults(std::span<const std::string> faults) {
  constexpr size_t kMostNamed = 3;
  const size_t named = std::min(faults.size(), kMostNamed);
  return absl::StrCat(Counted(faults.size(), "file", "files"), " cannot be read (",
                      absl::StrJoin(faults.first(named), ". "),
                      named < faults.size() ? ". The others are not listed" : "", ")");
}

std::string DescribeUnrecorded(const analysis::Profile& profile) {
  using analysis::Unrecorded;
  std::vector<std::string> sentences;
  const auto describe = [&](uint64_t Unrecorded::* part, const char* before, const char* after) {
    uint64_t longest_ns = 0;
    size_t processes = 0;
    for (const analysis::Process& process : profile.processes) {
      longest_ns = std::max(longest_ns, process.unrecorded.*part);
      if (process.unrecorded.*part > 0) ++processes;
    }
    if (processes == 0) return;
    sentences.push_back(absl::StrCat(
        before, processes > 1 ? "up to " : "", FormatDuration(longest_ns),
        profile.processes.size() > 1 ? " in " + Counted(processes, "process", "processes") : "", after));
  };
  describe(&Unrecorded::reset_ns, "The profile was reset after ",
           AnyMissedReset(profile) ? ", but still covers the earlier time of others"
                                   : ", and covers only what came later");
  describe(&Unrecorded::paused_ns, "Recording was off for ", ", so every count is a lower bound");
  describe(&Unrecorded::stopped_ns, "The program left out ", " with flip_stop()");
  return absl::StrJoin(sentences, ". ");
}

}  // namespace flip::report
