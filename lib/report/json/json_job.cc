#include "report/json/json_job.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "report/fields.h"
#include "report/job_fields.h"
#include "report/json/json_text.h"

namespace flip::report {
namespace {

using analysis::Profile;

// What to write before each item of a list.
class Lines {
 public:
  const char* Next() { return std::exchange(separator_, ",\n  "); }

 private:
  const char* separator_ = "\n  ";
};

std::string NumberOrNull(std::optional<uint32_t> number) { return number ? absl::StrCat(*number) : "null"; }

std::string SizesJson(const analysis::MpiCall& call) {
  return absl::StrJoin(call.by_size_bits, ", ", [](std::string* text, const auto& size) {
    const auto& [size_bits, traffic] = size;
    absl::StrAppend(text, R"({"min_bytes": )", analysis::LeastBytes(size_bits), R"(, "max_bytes": )",
                    analysis::MostBytes(size_bits), R"(, "messages": )", traffic.calls, R"(, "bytes_sent": )",
                    traffic.bytes_sent, R"(, "bytes_received": )", traffic.bytes_received, "}");
  });
}

}  // namespace

void WriteRanksJson(const Profile& profile, std::ostream& out) {
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  out << ",\n \"rank\": " << NumberOrNull(profile.scope.rank) << R"(, "thread": )"
      << NumberOrNull(profile.scope.thread);
  out << R"(, "expected_ranks": )" << std::max<uint64_t>(profile.job.size, 1) << R"(, "missing_ranks": [)"
      << absl::StrJoin(profile.job.missing, ", ", [](std::string* text, const analysis::RankRange& range) {
           absl::StrAppend(text, "[", range.first, ", ", range.last, "]");
         });
  out << R"(], "slowest_rank": )"
      << (ranks.empty() || profile.scope.thread ? "null"
                                                : absl::StrCat(analysis::Slowest(ranks).rank->number));
  out << R"(, "mpi_share": )" << JsonNumberOrNull(analysis::MpiShare(ranks)) << ",\n \"per_rank\": [";
  Lines lines;
  for (const analysis::RankFigures& rank : ranks)
    out << lines.Next() << '{' << JsonMembers(RankFields(rank)) << '}';
  out << ']';
}

void WriteMpiJson(const Profile& profile, const View& view, std::ostream& out) {
  const analysis::Job& job = profile.job;
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  const std::optional<analysis::Efficiency> efficiency = analysis::EfficiencyOf(ranks);
  out << ",\n \"mpi\": {\"library\": " << (job.mpi_library.empty() ? "null" : JsonString(job.mpi_library));
  out << R"(, "time_s": )"
      << (analysis::KnowsMpiTime(profile) ? Seconds(profile.TimeIn(format::Role::kMpi)) : "null");
  out << R"(, "share": )" << JsonNumberOrNull(analysis::MpiShare(ranks));
  out << ",\n \"load_balance\": " << (efficiency ? JsonNumberOrNull(efficiency->load_balance) : "null");
  out << R"(, "communication_efficiency": )"
      << (efficiency ? JsonNumberOrNull(efficiency->communication) : "null");
  out << R"(, "parallel_efficiency": )" << (efficiency ? JsonNumberOrNull(efficiency->parallel()) : "null");

  out << ",\n \"functions\": [";
  Lines functions;
  for (const analysis::MpiCall& call : MpiRows(profile, view)) {
    out << functions.Next() << '{' << JsonMembers(MpiCallFields(call, job)) << R"(, "sizes": [)"
        << SizesJson(call) << "]}";
  }
  out << "],\n \"peers\": [";
  Lines peers;
  for (const analysis::Rank& rank : job.ranks) {
    for (const analysis::Peer& peer : rank.peers) {
      out << absl::StrCat(peers.Next(), R"({"from": )", rank.number, R"(, "to": )", peer.rank,
                          R"(, "messages": )", peer.messages, R"(, "bytes": )", peer.bytes, "}");
    }
  }
  out << "]}";
}

std::string SpreadsJson(const Profile& profile, analysis::FunctionId id) {
  const analysis::Job& job = profile.job;
  if (job.ranks.empty()) return "null";
  const analysis::Spreads& spreads = job.spreads[id];
  const bool knows_calls = profile.functions[id].figures.calls.kind != analysis::Calls::Kind::kUnknown;
  return absl::StrCat(
      R"({"self_s": {)", JsonMembers(TimeSpreadFields(spreads.self_ns, job)), R"(}, "total_s": {)",
      JsonMembers(TimeSpreadFields(spreads.total_ns, job)), R"(}, "calls": )",
      knows_calls ? "{" + JsonMembers(CallSpreadFields(spreads.calls, job)) + "}" : "null", "}");
}

}  // namespace flip::report
