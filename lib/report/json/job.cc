#include "report/json/job.h"

#include <algorithm>

#include "report/json/cells.h"

namespace flip::report {

void AddRanksJson(const analysis::Profile& profile, JsonWriter& json) {
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  json.Line(1).Add({{"rank", profile.scope.rank},
                    {"thread", profile.scope.thread},
                    {"expected_ranks", std::max<uint64_t>(profile.job.size, 1)}});
  json.Key("missing_ranks").List(profile.job.missing, [&](const auto& range) {
    json.Array({range.first, range.last});
  });
  json.Add("slowest_rank", ranks.empty() || profile.scope.thread || !profile.job.is_comparable
                               ? JsonValue()
                               : analysis::Slowest(ranks).rank->number);
  json.Add("mpi_share", analysis::MpiShare(ranks));
  json.Line(1).Key("per_rank").Lines(ranks, [&](const auto& rank) {
    json.Value(JsonFields(RankFields(rank)));
  });
}

void AddMpiJson(const analysis::Profile& profile, const View& view, JsonWriter& json) {
  const analysis::Job& job = profile.job;
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  const std::optional<analysis::Efficiency> efficiency = analysis::EfficiencyOf(ranks, job);
  json.Line(1).Key("mpi").BeginObject();
  json.Add({{"library", NullIfEmpty(job.mpi_library)},
            {"time_s",
             NullUnless(analysis::KnowsMpiTime(profile), JsonSeconds(profile.TimeIn(format::Role::kMpi)))},
            {"share", analysis::MpiShare(ranks)}});
  json.Line(1).Add({{"load_balance", efficiency ? efficiency->load_balance : JsonValue()},
                    {"communication_efficiency", efficiency ? efficiency->communication : JsonValue()},
                    {"thread_efficiency", efficiency ? efficiency->threads : std::nullopt},
                    {"parallel_efficiency", efficiency ? efficiency->parallel : JsonValue()}});
  json.Line(1).Key("functions").Lines(MpiRows(profile, view), [&](const analysis::MpiCall& call) {
    AddFields(MpiCallFields(call, job), json.BeginObject()).Key("sizes").BeginArray();
    for (const auto& [size_bits, traffic] : call.by_size_bits) {
      json.Object({{"min_bytes", analysis::LeastBytes(size_bits)},
                   {"max_bytes", analysis::MostBytes(size_bits)},
                   {"messages", traffic.calls},
                   {"bytes_sent", traffic.bytes_sent},
                   {"bytes_received", traffic.bytes_received}});
    }
    json.End().End();
  });
  json.Line(1).Key("peers").BeginArray();
  for (const analysis::Rank& rank : job.ranks) {
    for (const analysis::Peer& peer : rank.peers) {
      json.Line(2).Object(
          {{"from", rank.number}, {"to", peer.rank}, {"messages", peer.messages}, {"bytes", peer.bytes}});
    }
  }
  json.End().End();
}

void AddSpreadsJson(const analysis::Profile& profile, analysis::FunctionId id, JsonWriter& json) {
  const analysis::Job& job = profile.job;
  const auto write = [&](JsonWriter& value) {
    const analysis::Spreads& spreads = job.spreads[id];
    const bool knows_calls = profile.functions[id].figures.calls.kind != analysis::Calls::Kind::kUnknown;
    value.Object({{"self_s", JsonFields(TimeSpreadFields(spreads.self_ns, job))},
                  {"total_s", JsonFields(TimeSpreadFields(spreads.total_ns, job))},
                  {"calls", NullUnless(knows_calls, JsonFields(CallSpreadFields(spreads.calls, job)))}});
  };
  json.Add("over_ranks", NullUnless(!job.ranks.empty(), write));
}

}  // namespace flip::report
