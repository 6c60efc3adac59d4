#include "analysis/profile_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/members.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "format/profile_directory.h"

namespace flip::analysis {
namespace {

// How much longer it takes to merge a file than to find its rank.
constexpr size_t kMergeSteps = 8;

void KeepRank(const std::string& path, uint32_t rank, std::vector<Member>& members) {
  const auto first =
      std::ranges::find_if(members, [](const Member& member) { return member.rank.has_value(); });
  if (first == members.end()) {
    if (rank == 0) return;
    throw Error(absl::StrCat(path, " has no rank ", rank, ": it is not the profile of a parallel job"));
  }
  const std::string range =
      absl::StrCat("the lowest rank in it is ", *first->rank, ", and the highest ", *members.back().rank);
  std::erase_if(members, [&](const Member& member) { return member.rank != rank; });
  if (members.empty()) throw Error(absl::StrCat(path, " has no file of rank ", rank, "; ", range));
}

void PutInOrderOfStarting(format::ProcessFile& file) {
  std::ranges::reverse(file.threads);
  const auto first = std::ranges::find(file.threads, file.record.pid,
                                       [](const format::Thread& thread) { return thread.record.tid; });
  if (first != file.threads.end()) std::rotate(file.threads.begin(), first, first + 1);
}

// Messages and iterations are known only for the whole process.
void KeepThread(uint32_t thread, format::ProcessFile& file) {
  std::swap(file.threads.front(), file.threads[thread]);
  file.threads.resize(1);
  file.traffic.clear();
  file.peers.clear();
  file.phases.clear();
}

}  // namespace

void ForEachFile(const std::string& path, const Scope& scope, const Progress& progress,
                 const FileVisitor& visit) {
  const std::vector<std::string> paths = format::ListProcessFiles(path);
  size_t done = 0;
  const auto advance = [&](size_t steps) {
    if (progress) progress(done += steps, paths.size() * (1 + kMergeSteps));
  };
  std::vector<format::ProcessFile> identities;
  identities.reserve(paths.size());
  for (const std::string& file_path : paths) {
    identities.push_back(format::ParseProcessIdentity(MappedFile(file_path).bytes(), file_path));
    advance(1);
  }
  std::vector<Member> members = GroupByRank(std::exchange(identities, {}));
  if (scope.rank) KeepRank(path, *scope.rank, members);
  advance((paths.size() - members.size()) * kMergeSteps);

  size_t most_threads = 0;
  for (const Member& member : members) {
    const std::string& file_path = paths[member.file];
    format::ProcessFile file = format::ParseProcessFile(MappedFile(file_path).bytes(), file_path);
    most_threads = std::max(most_threads, file.threads.size());
    PutInOrderOfStarting(file);
    if (!scope.thread || *scope.thread < file.threads.size()) {
      if (scope.thread) KeepThread(*scope.thread, file);
      visit(file, member.rank);
    }
    advance(kMergeSteps);
  }
  if (scope.thread && *scope.thread >= most_threads) {
    throw Error(absl::StrCat(path, " has no thread ", *scope.thread,
                             "; each process numbers its threads from 0, and ", "none had more than ",
                             most_threads, " at once"));
  }
}

}  // namespace flip::analysis
