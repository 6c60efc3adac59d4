#include "report/html/wait_data.h"

#include <algorithm>
#include <map>

#include "analysis/trace/wait_groups.h"
#include "analysis/trace/waits.h"
#include "base/error.h"
#include "base/text.h"
#include "format/profile_directory.h"
#include "format/trace_reader.h"
#include "report/rank_list.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::report::html {
namespace {

using analysis::AddSaturating;
using analysis::Wait;
using analysis::WaitGroup;
using analysis::Waits;
using analysis::WaitsBy;

bool CanHaveWaits(const std::string& path, const analysis::Profile& profile) {
  const auto used_mpi = [](const analysis::Process& process) { return process.mpi_state.has_value(); };
  const auto has_trace = [](const std::string& file) { return format::FindTraceFile(file).has_value(); };
  return profile.scope == analysis::Scope{} && profile.job.ranks.size() > 1 &&
         std::ranges::any_of(profile.processes, used_mpi) &&
         std::ranges::any_of(format::ListProcessFiles(path), has_trace);
}

Columns GroupData(const Waits& waits, const FunctionRows& rows) {
  Columns table;
  for (const WaitGroup& group : GroupWaits(waits, WaitsBy::kKindAndPath)) {
    table.Add({{"kind", WaitKindTitle(group.longest.kind)},
               {"path", rows.Of(waits.paths[group.longest.path])},
               {"time", group.ns},
               {"calls", group.calls},
               {"ranks", RankList(group.ranks).Text()},
               {"causeRank", group.cause_rank},
               {"causePath", rows.Of(waits.paths[group.cause_path])},
               {"causeTime", group.cause_ns}});
  }
  return table;
}

Columns RankData(const Waits& waits, const analysis::Job& job) {
  std::map<uint32_t, uint64_t> waited_ns;
  std::map<uint32_t, uint64_t> caused_ns;
  for (const Wait& wait : waits.waits) {
    AddSaturating(waited_ns[wait.rank], wait.ns);
    AddSaturating(caused_ns[wait.cause_rank], wait.ns);
  }
  Columns table;
  for (const analysis::Rank& rank : job.ranks) {
    const auto holds_it = [&](const analysis::RankRange& range) {
      return range.first <= rank.number && rank.number <= range.last;
    };
    if (std::ranges::any_of(waits.coverage.untraced_ranks, holds_it)) continue;  // Its waits are unknown.
    table.Add(
        {{"rank", rank.number}, {"waited", waited_ns[rank.number]}, {"caused", caused_ns[rank.number]}});
  }
  return table;
}

}  // namespace

PageWaits LoadWaits(const std::string& path, const analysis::Profile& profile) {
  if (!CanHaveWaits(path, profile)) return {};
  try {
    return {analysis::FindWaits(path, profile), ""};
  } catch (const Error& error) {
    return {std::nullopt, "The trace cannot be read: " + Printable(error.what())};
  }
}

void WriteWaits(const PageWaits& loaded, const analysis::Job& job, const FunctionRows& rows,
                JsonWriter& json) {
  if (const std::optional<Waits>& waits = loaded.waits) {
    json.Object({{"matched", waits->operations.matched},
                 {"analyzed", waits->analyzed_ns},
                 {"notes", WaitNotes(*waits)},
                 {"groups", GroupData(*waits, rows)},
                 {"ranks", RankData(*waits, job)}});
  } else {
    json.Value(NullUnless(!loaded.problem.empty(), JsonObject({{"problem", loaded.problem}})));
  }
}

}  // namespace flip::report::html
