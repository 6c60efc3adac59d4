#include "analysis/run/profile_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/run/process_list.h"
#include "analysis/run/thread_roles.h"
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

// Messages, iterations and tables are known only for the whole process.
void DropFiguresOfProcess(format::ProcessFile& file) {
  file.traffic.clear();
  file.peers.clear();
  file.phases.clear();
  file.tables.clear();
}

// As if the process had been reset at its very end.
void DropAllFigures(format::ProcessFile& file) {
  DropFiguresOfProcess(file);
  file.threads.clear();
  for (format::FunctionRecord& function : file.functions) function.calls_are_lower_bound = 0;
  file.record.writing_ns = 0;
  file.unrecorded = {.reset_ns = file.record.wall_ns, .paused_ns = 0, .stopped_ns = 0};
}

void KeepThread(uint32_t thread, format::ProcessFile& file) {
  std::swap(file.threads.front(), file.threads[thread]);
  file.threads.resize(1);
  DropFiguresOfProcess(file);
  // FLIP's start-up and snapshots are no cost of another thread.
  if (thread > 0) file.record.startup_ns = file.record.writing_ns = 0;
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
      if (process.ended_before_reset) DropAllFigures(*file);
      most_threads = std::max(most_threads, file->threads.size());
      NumberThreads(*file);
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
