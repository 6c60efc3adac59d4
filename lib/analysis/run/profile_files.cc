#include "analysis/run/profile_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/run/process_list.h"
#include "base/error.h"
#include "base/mapped_file.h"

namespace flip::analysis {
namespace {

// How much longer it takes to merge a file than to find its rank.
constexpr size_t kMergeSteps = 8;

void KeepRank(const std::string& path, uint32_t rank, ProcessList& list) {
  std::vector<ListedProcess>& processes = list.processes;
  const auto first =
      std::ranges::find_if(processes, [](const ListedProcess& process) { return process.rank.has_value(); });
  if (first == processes.end()) {
    if (rank == 0) return;
    throw Error(absl::StrCat(path, " has no rank ", rank, ": it is not the profile of a parallel job"));
  }
  const std::string range =
      absl::StrCat("the lowest rank in it is ", *first->rank, ", and the highest ", *processes.back().rank);
  std::erase_if(processes, [&](const ListedProcess& process) { return process.rank != rank; });
  if (!processes.empty()) return;
  if (list.faults.empty()) throw Error(absl::StrCat(path, " has no file of rank ", rank, "; ", range));
  throw Error(absl::StrCat(path, " has no readable file of rank ", rank, ": ", list.faults.front()));
}

std::optional<format::ProcessFile> Read(const std::string& path, std::vector<std::string>& faults) {
  try {
    return format::ParseProcessFile(MappedFile(path).bytes(), path);
  } catch (const Error& error) {
    faults.emplace_back(error.what());
    return std::nullopt;
  }
}

void PutInOrderOfStarting(format::ProcessFile& file) {
  std::ranges::reverse(file.threads);
  const auto first = std::ranges::find(file.threads, file.record.pid,
                                       [](const format::Thread& thread) { return thread.record.tid; });
  if (first != file.threads.end()) std::rotate(file.threads.begin(), first, first + 1);
}

// Messages, iterations and tables are known only for the whole process.
void KeepThread(uint32_t thread, format::ProcessFile& file) {
  std::swap(file.threads.front(), file.threads[thread]);
  file.threads.resize(1);
  file.traffic.clear();
  file.peers.clear();
  file.phases.clear();
  file.tables.clear();
}

}  // namespace

std::vector<std::string> ForEachFile(const std::string& path, const Scope& scope, const Progress& progress,
                                     const FileVisitor& visit) {
  size_t steps = 0;
  ProcessList list = ListProcesses(path, [&](size_t listed, size_t files) {
    steps = files * (1 + kMergeSteps);
    if (progress) progress(listed, steps);
  });
  if (scope.rank) KeepRank(path, *scope.rank, list);

  size_t unread = list.processes.size();
  size_t most_threads = 0;
  bool has_read_any = false;
  for (const ListedProcess& process : list.processes) {
    if (std::optional<format::ProcessFile> file = Read(process.file, list.faults)) {
      has_read_any = true;
      most_threads = std::max(most_threads, file->threads.size());
      PutInOrderOfStarting(*file);
      if (!scope.thread || *scope.thread < file->threads.size()) {
        if (scope.thread) KeepThread(*scope.thread, *file);
        visit(*file, process.rank);
      }
    }
    if (progress) progress(steps - (--unread * kMergeSteps), steps);
  }
  if (!has_read_any) throw Error(list.faults.back());
  if (scope.thread && *scope.thread >= most_threads) {
    throw Error(absl::StrCat(path, " has no thread ", *scope.thread,
                             "; each process numbers its threads from 0, and ", "none had more than ",
                             most_threads, " at once"));
  }
  return std::move(list.faults);
}

}  // namespace flip::analysis
