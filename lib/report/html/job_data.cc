#include "report/html/job_data.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/findings/findings.h"
#include "analysis/ranks/balance.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/incomplete.h"
#include "report/view.h"

namespace flip::report::html {
namespace {

using analysis::AddSaturating;
using analysis::FunctionId;
using analysis::Job;
using analysis::Profile;

// These keep the page of a large job small. The heat map takes its rows from each of three orders.
constexpr size_t kHeatCellsPerOrder = 50'000;
constexpr size_t kLeastHeatRows = 10;
constexpr size_t kMostHeatRows = 100;
constexpr uint64_t kMostMatrixRows = 256;

Columns RankData(const std::vector<analysis::RankFigures>& ranks) {
  Columns table;
  for (const analysis::RankFigures& rank : ranks) {
    const analysis::Process& process = *rank.process;
    table.Add({{"rank", rank.rank->number},
               {"host", Printable(process.host)},
               {"ending", process.complete() ? JsonValue() : EndingName(process)},
               {"wall", process.wall_ns},
               {"mpi", rank.mpi_ns},
               {"busy", rank.busy_ns()},
               {"memory", process.max_resident_bytes},
               {"sent", rank.bytes_sent},
               {"received", rank.bytes_received}});
  }
  return table;
}

Columns SpreadData(const Profile& profile, const FunctionRows& rows) {
  const Job& job = profile.job;
  Columns table;
  for (const FunctionId id : rows.ids()) {
    const analysis::Spread& self = job.spreads[id].self_ns;
    table.Add(
        {{"min", self.min},
         {"mean", analysis::Mean(self, job)},
         {"max", self.max},
         {"maxRank", self.max_rank},
         {"isClear", int{analysis::ExceedsError(self, profile.functions[id].figures.self_error_ns, job)}}});
  }
  return table;
}

Columns CallData(const std::vector<analysis::MpiCall>& calls, const Job& job) {
  Columns table;
  for (const analysis::MpiCall& call : calls) {
    table.Add({{"name", Printable(call.name)},
               {"time", call.ns},
               {"basis", call.time},
               {"calls", call.calls.count},
               {"callsKind", call.calls.kind},
               {"imbalance", analysis::Imbalance(call.ns_by_rank, job)},
               {"sent", call.traffic ? call.traffic->bytes_sent : JsonValue()},
               {"received", call.traffic ? call.traffic->bytes_received : JsonValue()}});
  }
  return table;
}

// With the empty sizes in between, as a histogram needs them.
Columns SizeData(const std::vector<analysis::MpiCall>& calls) {
  std::map<uint32_t, uint64_t> transfers;
  for (const analysis::MpiCall& call : calls) {
    for (const auto& [size_bits, traffic] : call.by_size_bits)
      AddSaturating(transfers[size_bits], traffic.calls);
  }
  Columns table;
  if (transfers.empty()) return table;
  for (uint32_t size_bits = transfers.begin()->first; size_bits <= transfers.rbegin()->first; ++size_bits)
    table.Add({{"least", analysis::LeastBytes(size_bits)}, {"transfers", transfers[size_bits]}});
  return table;
}

// In a large job, each row and column stands for `group` ranks.
void WriteMatrix(const Job& job, JsonWriter& json) {
  uint64_t size = job.size;
  for (const analysis::Rank& rank : job.ranks) {
    if (!rank.peers.empty()) size = std::max(size, uint64_t{rank.peers.back().rank} + 1);
  }
  const uint64_t group = (size + kMostMatrixRows - 1) / kMostMatrixRows;
  const uint64_t side = (size + group - 1) / group;
  std::vector<analysis::Peer> cells(side * side);
  for (const analysis::Rank& rank : job.ranks) {
    for (const analysis::Peer& peer : rank.peers) {
      analysis::Peer& cell = cells[rank.number / group * side + peer.rank / group];
      AddSaturating(cell.messages, peer.messages);
      AddSaturating(cell.bytes, peer.bytes);
    }
  }
  json.Object({{"ranks", size},
               {"group", group},
               {"side", side},
               {"messages", JsonList(cells, &analysis::Peer::messages)},
               {"bytes", JsonList(cells, &analysis::Peer::bytes)}});
}

}  // namespace

std::vector<FunctionId> HeatMapFunctions(const Profile& profile) {
  if (profile.job.ranks.size() < 2) return {};
  const size_t most =
      std::clamp(kHeatCellsPerOrder / profile.job.ranks.size(), kLeastHeatRows, kMostHeatRows);
  std::set<FunctionId> chosen;
  for (const Sort sort : {Sort::kSelf, Sort::kTotal, Sort::kImbalance}) {
    View view;
    view.sort = sort;
    std::vector<FunctionId> ids = FlatRows(profile, view);
    ids.resize(std::min(ids.size(), most));
    chosen.insert(ids.begin(), ids.end());
  }
  return {chosen.begin(), chosen.end()};
}

void WriteJob(const Profile& profile, const FunctionRows& rows,
              const std::vector<analysis::RankTimes>& rank_times, JsonWriter& json) {
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  const analysis::RankFigures* slowest = analysis::ClearlySlowest(profile, ranks);
  Columns heat;
  for (const analysis::RankTimes& times : rank_times) {
    heat.Add({{"function", rows[times.function]}, {"self", times.self_ns}, {"total", times.total_ns}});
  }
  json.Object({{"ranks", RankData(ranks)},
               {"slowest", slowest != nullptr ? slowest->rank->number : JsonValue()},
               {"mismatch", DescribeMismatch(profile)},
               {"mpiBasis", analysis::BasisOfTimeIn(profile, format::Role::kMpi)},
               {"spreads", SpreadData(profile, rows)},
               {"heat", heat}});
}

void WriteMpi(const Profile& profile, const std::vector<analysis::MpiCall>& calls, JsonWriter& json) {
  const Job& job = profile.job;
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  const std::optional<analysis::Efficiency> efficiency = analysis::EfficiencyOf(ranks, job);
  json.Object(
      {{"library", Printable(job.mpi_library.substr(0, job.mpi_library.find('\n')))},
       {"efficiency", efficiency && (ranks.size() > 1 || efficiency->threads)
                          ? JsonObject({{"balance", efficiency->load_balance},
                                        {"communication", efficiency->communication},
                                        {"threads", efficiency->threads},
                                        {"parallel", efficiency->parallel}})
                          : JsonValue()},
       {"calls", CallData(calls, job)},
       {"sizes", SizeData(calls)},
       {"matrix", NullUnless(!profile.scope.thread, [&](JsonWriter& json) { WriteMatrix(job, json); })}});
}

}  // namespace flip::report::html
