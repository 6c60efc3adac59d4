#include "report/trace/notes.h"

#include <absl/strings/str_cat.h>

#include "report/incomplete.h"
#include "report/rank_list.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

std::string Processes(uint64_t count) { return Counted(count, "process", "processes"); }
std::string Operations(uint64_t count) { return Counted(count, "operation", "operations"); }

}  // namespace

std::vector<std::string> TraceNotes(const analysis::TraceCoverage& coverage) {
  std::vector<std::string> notes;
  if (!coverage.faults.empty()) notes.push_back(DescribeFileFaults(coverage.faults) + ".");
  if (!coverage.untraced_ranks.empty()) {
    notes.push_back(absl::StrCat("There is no trace of ", RankList(coverage.untraced_ranks).Text(), "."));
  }
  if (coverage.processes_at_limit > 0) {
    notes.push_back(absl::StrCat("The trace of ", Processes(coverage.processes_at_limit),
                                 " stopped at its size limit, or because the disk was nearly full."));
  }
  if (const uint64_t unfinished = coverage.processes_cut_off - coverage.files_truncated; unfinished > 0) {
    notes.push_back(
        absl::StrCat("The trace of ", Processes(unfinished),
                     " ends early: the job was killed or is still running, or the disk was full."));
  }
  if (coverage.files_truncated > 0) {
    notes.push_back(absl::StrCat("The trace of ", Processes(coverage.files_truncated),
                                 " ends early, though the run did not: the file is truncated or damaged. "
                                 "Copy it again, unless the disk was full."));
  }
  if (coverage.processes_paused > 0) {
    notes.push_back(
        absl::StrCat("Recording was paused for a time in ", Processes(coverage.processes_paused), "."));
  }
  if (coverage.losses > 0) {
    notes.push_back(absl::StrCat("The trace lost ", Counted(coverage.lost_events, "event", "events"), " in ",
                                 Counted(coverage.losses, "gap", "gaps"), "."));
  }
  if (coverage.untimed_mpi_events > 0) {
    notes.push_back(absl::StrCat("The trace lacks ",
                                 Counted(coverage.untimed_mpi_events, "MPI event", "MPI events"),
                                 " in calls that were not timed; a higher --target records more."));
  }
  if (coverage.unaligned_processes > 0) {
    notes.push_back(absl::StrCat("The clocks of ", Processes(coverage.unaligned_processes),
                                 " were not aligned, so times compare between hosts only as well as their "
                                 "times of day agree."));
  }
  return notes;
}

std::vector<std::string> WaitNotes(const analysis::Waits& waits) {
  std::vector<std::string> notes = TraceNotes(waits.coverage);
  const analysis::OperationCounts& counts = waits.operations;
  if (counts.unmatched > 0) {
    notes.push_back(
        absl::StrCat("For ", Operations(counts.unmatched), " the other side is not in the trace, so up to ",
                     FormatDuration(counts.unmatched_ns), " of waiting in traced calls is not shown."));
  }
  if (counts.neighborhood > 0) {
    notes.push_back(absl::StrCat(
        "Waits in ", Counted(counts.neighborhood, "neighbourhood collective", "neighbourhood collectives"),
        " are not analysed."));
  }
  if (counts.reversed > 0) {
    notes.push_back(absl::StrCat("Clocks differ: ", Operations(counts.reversed), " seemed to end up to ",
                                 FormatDuration(counts.most_reversed_ns),
                                 " before the other side began. Do not trust waits as short as that."));
  }
  return notes;
}

}  // namespace flip::report
