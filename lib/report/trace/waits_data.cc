// Waits as JSON and CSV.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "report/fields.h"
#include "report/json/json_text.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::report {
namespace {

using analysis::Profile;
using analysis::Wait;
using analysis::WaitKind;
using analysis::Waits;

template <typename Spell>
std::vector<std::string> SpellPaths(const Profile& profile, const Waits& waits, Spell spell) {
  std::vector<std::string> texts;
  texts.reserve(waits.paths.size());
  for (const analysis::CallPath& path : waits.paths) {
    std::vector<std::string> names;
    names.reserve(path.size());
    for (const analysis::FunctionId id : path) names.push_back(profile.functions[id].name);
    texts.push_back(spell(names));
  }
  return texts;
}

void WriteTotals(const Waits& waits, std::ostream& out) {
  std::array<uint64_t, analysis::kWaitKinds> kind_ns{};
  uint64_t all_ns = 0;
  for (const Wait& wait : waits.waits) {
    analysis::AddSaturating(kind_ns.at(static_cast<size_t>(wait.kind)), wait.ns);
    analysis::AddSaturating(all_ns, wait.ns);
  }
  out << R"( "time": "measured", "wait_s": )" << Seconds(all_ns) << R"(, "analyzed_s": )"
      << Seconds(waits.analyzed_ns) << ",\n \"wait_s_by_kind\": {";
  for (size_t kind = 0; kind < kind_ns.size(); ++kind) {
    out << (kind == 0 ? "\"" : ", \"") << WaitKindName(static_cast<WaitKind>(kind))
        << "\": " << Seconds(kind_ns.at(kind));
  }
  out << "},\n";
}

void WriteOperations(const analysis::OperationCounts& counts, std::ostream& out) {
  out << R"( "operations": {"matched": )" << counts.matched << R"(, "unmatched": )" << counts.unmatched
      << R"(, "unmatched_s": )" << Seconds(counts.unmatched_ns) << R"(, "neighborhood": )"
      << counts.neighborhood << R"(, "reversed": )" << counts.reversed << R"(, "most_reversed_s": )"
      << Seconds(counts.most_reversed_ns) << "},\n";
}

void WriteCoverage(const analysis::TraceCoverage& coverage, std::ostream& out) {
  const auto append_range = [](std::string* text, const analysis::RankRange& range) {
    absl::StrAppend(text, "[", range.first, ", ", range.last, "]");
  };
  out << R"( "trace": {"processes": )" << coverage.processes << R"(, "hosts": )" << coverage.hosts
      << R"(, "untraced_ranks": [)" << absl::StrJoin(coverage.untraced_ranks, ", ", append_range)
      << R"(], "processes_at_limit": )" << coverage.processes_at_limit << R"(, "processes_cut_off": )"
      << coverage.processes_cut_off << R"(, "processes_paused": )" << coverage.processes_paused
      << R"(, "untimed_mpi_events": )" << coverage.untimed_mpi_events << R"(, "lost_events": )"
      << coverage.lost_events << R"(, "gaps": )" << coverage.gaps << R"(, "unaligned_processes": )"
      << coverage.unaligned_processes << R"(, "clock_error_s": )"
      << (coverage.unaligned_processes > 0 ? "null" : Seconds(coverage.clock_error_ns)) << "},\n";
}

}  // namespace

const char* WaitKindName(WaitKind kind) {
  constexpr std::array<const char*, analysis::kWaitKinds> kNames = {
      "late_sender", "barrier", "n_to_n", "late_broadcast", "early_reduce", "early_scan", "late_receiver"};
  return kNames.at(static_cast<size_t>(kind));
}

void WriteWaitsJson(const Profile& profile, const Waits& waits, std::ostream& out) {
  const std::vector<std::string> notes = WaitNotes(waits);
  out << R"({"ranks": )" << profile.job.size << R"(, "complete": )" << JsonBoolean(notes.empty())
      << R"(, "notes": )" << JsonStrings(notes) << ",\n";
  WriteTotals(waits, out);
  WriteOperations(waits.operations, out);
  WriteCoverage(waits.coverage, out);
  const std::vector<std::string> paths = SpellPaths(profile, waits, JsonStrings);
  out << R"( "waits": [)";
  const char* separator = "\n";
  for (const Wait& wait : waits.waits) {
    out << separator << R"(  {"kind": ")" << WaitKindName(wait.kind) << R"(", "rank": )" << wait.rank
        << R"(, "cause_rank": )" << wait.cause_rank << R"(, "calls": )" << wait.calls << R"(, "wait_s": )"
        << Seconds(wait.ns) << R"(, "longest_s": )" << Seconds(wait.longest_ns) << R"(, "path": )"
        << paths[wait.path] << R"(, "cause_path": )" << paths[wait.cause_path] << "}";
    separator = ",\n";
  }
  out << "]}\n";
}

void WriteWaitsCsv(const Profile& profile, const Waits& waits, std::ostream& out) {
  const std::vector<std::string> paths =
      SpellPaths(profile, waits,
                 [](const std::vector<std::string>& names) { return CsvCell(absl::StrJoin(names, " > ")); });
  out << "kind,rank,cause_rank,calls,wait_s,longest_s,path,cause_path\n";
  for (const Wait& wait : waits.waits) {
    out << WaitKindName(wait.kind) << ',' << wait.rank << ',' << wait.cause_rank << ',' << wait.calls << ','
        << Seconds(wait.ns) << ',' << Seconds(wait.longest_ns) << ',' << paths[wait.path] << ','
        << paths[wait.cause_path] << '\n';
  }
}

}  // namespace flip::report
