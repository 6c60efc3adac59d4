#include "analysis/trace/job_trace.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <string_view>

#include "analysis/function_index.h"
#include "analysis/members.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "format/profile_directory.h"

namespace flip::analysis {
namespace {

void AddToCoverage(const format::ProcessFile& identity, const format::TraceSummary& summary,
                   TraceCoverage& coverage) {
  ++coverage.processes;
  coverage.begin_ns = std::min(coverage.begin_ns, summary.begin_ns);
  if (summary.stop == format::TraceStop::kLimit) ++coverage.processes_at_limit;
  if (summary.ends_early || identity.record.ending == format::Ending::kRunning) ++coverage.processes_cut_off;
  AddSaturating(coverage.untimed_mpi_events, summary.untimed_mpi_events);
  if (summary.offsets.empty()) ++coverage.unaligned_processes;
  for (const format::ClockOffset& offset : summary.offsets) {
    coverage.clock_error_ns = std::max(coverage.clock_error_ns, offset.error_ns);
  }
}

}  // namespace

FunctionId TracedProcess::FunctionAt(size_t thread, uint32_t place) const {
  return functions[summary().threads[thread].places[place].function].id;
}

std::vector<size_t> TracedProcess::ThreadsInOrder() const {
  std::vector<size_t> order(summary().threads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(
      order, [&](size_t thread) { return summary().threads[thread].tid == file.record.pid; });
  return order;
}

std::string TracedProcess::Name() const {
  if (rank && file.mpi) return absl::StrCat("rank ", *rank);
  const std::string name =
      absl::StrCat(file.program.substr(file.program.rfind('/') + 1), " ", file.record.pid);
  return rank ? absl::StrCat(name, " of rank ", *rank) : name;
}

JobTrace::JobTrace(const std::string& path, const Profile& profile) : profile_(profile) {
  const std::vector<std::string> paths = format::ListProcessFiles(path);
  std::vector<format::ProcessFile> identities;
  identities.reserve(paths.size());
  for (const std::string& file : paths) {
    identities.push_back(format::ParseProcessIdentity(MappedFile(file).bytes(), file));
  }

  coverage_.begin_ns = std::numeric_limits<uint64_t>::max();
  std::set<std::string_view> hosts;
  std::set<uint32_t> ranks;
  for (const Member& member : GroupByRank(identities)) {
    if (profile.scope.rank && member.rank != profile.scope.rank) continue;
    const std::optional<std::string> trace = format::FindTraceFile(paths[member.file]);
    if (!trace) continue;
    const format::ProcessFile& identity = identities[member.file];
    AddToCoverage(identity, format::TraceFile(*trace, /*modules=*/0).summary(), coverage_);
    files_.push_back({.process = paths[member.file], .trace = *trace, .rank = member.rank});
    hosts.insert(identity.host);
    if (member.rank) ranks.insert(*member.rank);
  }
  if (files_.empty()) throw Error(path + " holds no trace; record one with `flip run --trace -- PROGRAM`");
  coverage_.processes_paused = std::ranges::count_if(profile.processes, [](const Process& process) {
    return process.gaps.off_ns > 0 || process.gaps.stopped_ns > 0;
  });
  coverage_.hosts = hosts.size();
  if (hosts.size() == 1) coverage_.unaligned_processes = 0;
  if (!profile.scope.rank) coverage_.untraced_ranks = RanksNotIn(ranks, profile.job.size);
}

void JobTrace::ForEachProcess(const std::function<void(const TracedProcess&)>& visit) const {
  FunctionIndex index(profile_);
  for (size_t i = 0; i < files_.size(); ++i) {
    const Files& files = files_[i];
    const format::ProcessFile file =
        format::ParseProcessFile(MappedFile(files.process).bytes(), files.process);
    const format::TraceFile trace(files.trace, file.modules.size());
    LocalFunctions functions(file, index);
    visit({.index = i, .rank = files.rank, .file = file, .trace = trace, .functions = functions});
  }
}

void CountGap(const format::Event& event, TraceCoverage& coverage) {
  if (event.kind != format::EventKind::kGapEnd) return;
  ++coverage.gaps;
  AddSaturating(coverage.lost_events, event.lost_events);
}

}  // namespace flip::analysis
