// Waits as JSON and CSV.

#include <absl/strings/str_join.h>

#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "base/lists.h"
#include "report/fields.h"
#include "report/json/writer.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::report {
namespace {

using analysis::Profile;
using analysis::Wait;
using analysis::WaitKind;
using analysis::Waits;

std::vector<std::vector<std::string>> NamePaths(const Profile& profile, const Waits& waits) {
  return Transformed(waits.paths, [&](const analysis::CallPath& path) {
    return Transformed(path, [&](analysis::FunctionId id) { return profile.functions[id].name; });
  });
}

void AddTotals(const Waits& waits, JsonWriter& json) {
  json.Line(1).Add({{"time", "measured"}, {"wait_s", JsonSeconds(waits.ns)}});
  json.Add(
      {{"analyzed_s", JsonSeconds(waits.analyzed_ns)}, {"other_mpi_s", JsonSeconds(waits.other_mpi_ns)}});
  json.Line(1).Key("wait_s_by_kind").BeginObject();
  for (size_t kind = 0; kind < analysis::kWaitKinds; ++kind)
    json.Add(WaitKindName(static_cast<WaitKind>(kind)), JsonSeconds(waits.ns_by_kind.at(kind)));
  json.End();
}

void AddOperations(const analysis::OperationCounts& counts, JsonWriter& json) {
  json.Line(1).Key("operations").BeginObject();
  json.Add({{"matched", counts.matched}, {"unmatched", counts.unmatched}});
  json.Add({{"unmatched_s", JsonSeconds(counts.unmatched_ns)}, {"neighborhood", counts.neighborhood}});
  json.Add({{"reversed", counts.reversed}, {"most_reversed_s", JsonSeconds(counts.most_reversed_ns)}}).End();
}

void AddCoverage(const analysis::TraceCoverage& coverage, JsonWriter& json) {
  const auto write_range = [&](const analysis::RankRange& range) { json.Array({range.first, range.last}); };
  json.Line(1).Key("trace").BeginObject().Add({{"processes", coverage.processes}, {"hosts", coverage.hosts}});
  json.Key("untraced_ranks").List(coverage.untraced_ranks, write_range);
  json.Add({{"processes_at_limit", coverage.processes_at_limit},
            {"processes_cut_off", coverage.processes_cut_off},
            {"processes_paused", coverage.processes_paused},
            {"untimed_mpi_events", coverage.untimed_mpi_events},
            {"lost_events", coverage.lost_events},
            {"gaps", coverage.losses},
            {"unaligned_processes", coverage.unaligned_processes}});
  json.Add("clock_error_s",
           NullUnless(coverage.unaligned_processes == 0, JsonSeconds(coverage.clock_error_ns)))
      .End();
}

}  // namespace

const char* WaitKindName(WaitKind kind) {
  constexpr std::array<const char*, analysis::kWaitKinds> kNames = {
      "late_sender", "barrier", "n_to_n", "late_broadcast", "early_reduce", "early_scan", "late_receiver"};
  return kNames.at(static_cast<size_t>(kind));
}

void WriteWaitsJson(const Profile& profile, const Waits& waits, std::ostream& out) {
  const std::vector<std::string> notes = WaitNotes(waits);
  JsonWriter json(out);
  json.BeginObject().Add({{"ranks", profile.job.size}, {"complete", notes.empty()}, {"notes", notes}});
  AddTotals(waits, json);
  AddOperations(waits.operations, json);
  AddCoverage(waits.coverage, json);
  const std::vector<std::vector<std::string>> paths = NamePaths(profile, waits);
  json.Line(1).Key("waits").Lines(waits.waits, [&](const Wait& wait) {
    json.BeginObject().Add({{"kind", WaitKindName(wait.kind)}, {"rank", wait.rank}});
    json.Add({{"cause_rank", wait.cause_rank}, {"calls", wait.calls}});
    json.Add({{"wait_s", JsonSeconds(wait.ns)}, {"longest_s", JsonSeconds(wait.longest_ns)}});
    json.Add({{"path", paths[wait.path]}, {"cause_path", paths[wait.cause_path]}}).End();
  });
  json.End();
}

void WriteWaitsCsv(const Profile& profile, const Waits& waits, std::ostream& out) {
  std::vector<std::string> paths;
  for (const auto& names : NamePaths(profile, waits)) paths.push_back(CsvCell(absl::StrJoin(names, " > ")));
  out << "kind,rank,cause_rank,calls,wait_s,longest_s,path,cause_path\n";
  for (const Wait& wait : waits.waits) {
    out << WaitKindName(wait.kind) << ',' << wait.rank << ',' << wait.cause_rank << ',' << wait.calls << ','
        << Seconds(wait.ns) << ',' << Seconds(wait.longest_ns) << ',' << paths[wait.path] << ','
        << paths[wait.cause_path] << '\n';
  }
}

}  // namespace flip::report
