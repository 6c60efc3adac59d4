#include "analysis/trace/job_trace.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>
#include <set>
#include <string_view>
#include <tuple>

#include "analysis/run/members.h"
#include "analysis/run/merge/function_index.h"
#include "analysis/run/process_list.h"
#include "analysis/run/thread_roles.h"
#include "base/error.h"
#include "base/mapped_file.h"

namespace flip::analysis {
namespace {

void AddToCoverage(const ListedProcess& process, const format::TraceSummary& summary,
                   TraceCoverage& coverage) {
  ++coverage.processes;
  coverage.begin_ns = std::min(coverage.begin_ns, summary.begin_ns);
  if (summary.stop == format::TraceStop::kLimit) ++coverage.processes_at_limit;
  if (summary.ends_early || process.ending == format::Ending::kRunning) ++coverage.processes_cut_off;
  if (summary.ends_early &&
      (process.ending == format::Ending::kExit || process.ending == format::Ending::kExec))
    ++coverage.files_truncated;
  if (summary.is_damaged) {
    coverage.faults.push_back(
        *process.trace +
        " is damaged, and is read only up to the damage; copy it again, or rerun the program");
  }
  AddSaturating(coverage.untimed_mpi_events, summary.untimed_mpi_events);
  if (summary.offsets.empty()) ++coverage.unaligned_processes;
  for (const format::ClockOffset& offset : summary.offsets) {
    coverage.clock_error_ns = std::max(coverage.clock_error_ns, offset.error_ns);
  }
}

// A process file knows a thread's record by the last thread that continued it.
uint32_t LatestTid(const format::TraceFile& trace, size_t stream) {
  uint32_t tid = trace.summary().threads[stream].tid;
  format::EventCursor cursor(trace, stream);
  while (const format::Event* event = cursor.Next()) {
    if (event->kind == format::EventKind::kThread) tid = event->tid;
  }
  return tid;
}

}  // namespace

FunctionId TracedProcess::FunctionAt(size_t thread, uint32_t node) const {
  return functions[summary().threads[thread].nodes[node].function].id;
}

std::vector<TracedThread> TracedProcess::ThreadsInOrder() const {
  const ThreadRoles roles(file);
  absl::flat_hash_map<uint32_t, uint32_t> numbers;
  for (uint32_t number = 0; number < file.threads.size(); ++number)
    numbers[file.threads[number].record.tid] = number;
  std::vector<TracedThread> threads;
  auto next_number = static_cast<uint32_t>(file.threads.size());
  for (size_t stream = 0; stream < summary().threads.size(); ++stream) {
    const format::TraceThread& traced = summary().threads[stream];
    auto known = numbers.find(traced.tid);
    if (known == numbers.end()) known = numbers.find(LatestTid(trace, stream));
    if (known == numbers.end()) {  // It has begun since the last snapshot.
      threads.push_back({stream, next_number, ThreadRole{ThreadRole::Kind::kProgram}.Name(next_number)});
      ++next_number;
    } else if (const ThreadRole role = roles.Of(file.threads[known->second]);
               !role.is_helper() || traced.nodes.size() > 1) {
      threads.push_back({stream, known->second, role.Name(known->second)});
    }
  }
  std::ranges::stable_sort(threads, {}, &TracedThread::number);
  return threads;
}

std::string TracedProcess::Name() const {
  if (rank && file.mpi) return absl::StrCat("rank ", *rank);
  const std::string name =
      absl::StrCat(file.program.substr(file.program.rfind('/') + 1), " ", file.record.pid);
  return rank ? absl::StrCat(name, " of rank ", *rank) : name;
}

JobTrace::JobTrace(const std::string& path, const Profile& profile) : profile_(profile) {
  coverage_.begin_ns = std::numeric_limits<uint64_t>::max();
  coverage_.faults = profile.file_faults;
  std::set<std::tuple<std::string_view, uint32_t, uint64_t>> merged;
  for (const Process& process : profile.processes)
    merged.emplace(process.host, process.pid, process.start_unix_ns);
  std::set<std::string> hosts;
  std::set<uint32_t> ranks;
  const ProcessList list = ListProcesses(path);
  for (const ListedProcess& process : list.processes) {
    if (!process.trace || !merged.contains({process.host, process.pid, process.start_unix_ns})) continue;
    try {
      AddToCoverage(process, format::TraceFile(*process.trace, /*modules=*/0).summary(), coverage_);
    } catch (const Error& error) {
      coverage_.faults.emplace_back(error.what());
      continue;
    }
    files_.push_back({.process = process.file, .trace = *process.trace, .rank = process.rank});
    hosts.insert(process.host);
    if (process.rank) ranks.insert(*process.rank);
  }
  if (files_.empty() && coverage_.faults.size() > profile.file_faults.size())
    throw Error(coverage_.faults.back());
  if (files_.empty()) throw Error(path + " holds no trace; record one with `flip run --trace -- PROGRAM`");
  coverage_.processes_paused = std::ranges::count_if(profile.processes, [](const Process& process) {
    return process.unrecorded.paused_ns > 0 || process.unrecorded.stopped_ns > 0;
  });
  coverage_.hosts = hosts.size();
  if (hosts.size() == 1) coverage_.unaligned_processes = 0;
  if (!profile.scope.rank) coverage_.untraced_ranks = RanksNotIn(ranks, profile.job.size);
}

void JobTrace::ForEachProcess(const std::function<void(const TracedProcess&)>& visit) const {
  FunctionIndex index(profile_);
  for (size_t i = 0; i < files_.size(); ++i) {
    const Files& files = files_[i];
    format::ProcessFile file = format::ParseProcessFile(MappedFile(files.process).bytes(), files.process);
    NumberThreads(file);
    const format::TraceFile trace(files.trace, file.modules.size());
    LocalFunctions functions(file, index);
    visit({.index = i, .rank = files.rank, .file = file, .trace = trace, .functions = functions});
  }
}

void CountLoss(const format::Event& event, TraceCoverage& coverage) {
  if (event.kind != format::EventKind::kLossEnd) return;
  ++coverage.losses;
  AddSaturating(coverage.lost_events, event.lost_events);
}

}  // namespace flip::analysis
