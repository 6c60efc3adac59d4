// flip report --mpi: what the job spent on MPI, and what it sent.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ostream>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/ranks/balance.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::AddSaturating;
using analysis::MpiCall;
using analysis::RankFigures;

// Over the ranks for which the figure is known.
void AddRankFigure(Grid& grid, const std::vector<RankFigures>& ranks, const char* name,
                   std::string (*format)(uint64_t),
                   const std::function<std::optional<uint64_t>(const RankFigures&)>& figure) {
  analysis::Spread spread;
  uint64_t known = 0;
  for (const RankFigures& rank : ranks) {
    const std::optional<uint64_t> value = figure(rank);
    if (!value) continue;
    if (known == 0 || *value > spread.max)
      std::tie(spread.max, spread.max_rank) = std::pair(*value, rank.rank->number);
    spread.min = known++ == 0 ? *value : std::min(spread.min, *value);
    AddSaturating(spread.sum, *value);
  }
  if (known == 0) return;
  grid.Add({format(spread.sum), format(spread.min), format(spread.sum / known), format(spread.max),
            absl::StrCat(spread.max_rank)},
           ShortName::OfText(name));
}

void WriteOverview(const TextPage& page) {
  const std::vector<RankFigures> ranks = analysis::FiguresByRank(page.profile);
  Grid grid({"total", "min", "mean", "max", "on rank"}, "");
  AddRankFigure(grid, ranks, "wall time", FormatDuration,
                [](const RankFigures& rank) { return rank.process->recorded_ns(); });
  AddRankFigure(grid, ranks, "in MPI", FormatDuration, &RankFigures::mpi_ns);
  AddRankFigure(grid, ranks, "outside MPI", FormatDuration, &RankFigures::outside_mpi_ns);
  AddRankFigure(grid, ranks, "sent", FormatBytes, &RankFigures::bytes_sent);
  AddRankFigure(grid, ranks, "received", FormatBytes, &RankFigures::bytes_received);
  AddRankFigure(grid, ranks, "peak memory", FormatBytes,
                [](const RankFigures& rank) { return rank.process->max_resident_bytes; });
  const std::string& library = page.profile.job.mpi_library;
  page.Section("Over the ranks", grid, 1);
  if (const auto efficiency = analysis::EfficiencyOf(ranks, page.profile.job);
      efficiency && (ranks.size() > 1 || efficiency->threads)) {
    page.out << '\n';
    page.Paragraph(
        absl::StrCat("Load balance ", FormatPercent(efficiency->load_balance), ", communication efficiency ",
                     FormatPercent(efficiency->communication),
                     efficiency->threads ? ", thread efficiency " + FormatPercent(*efficiency->threads) : "",
                     ", parallel efficiency ", FormatPercent(efficiency->parallel)));
  }
  if (!library.empty()) page.Paragraph("Library: " + library.substr(0, library.find('\n')));
}

void WriteCalls(TextPage& page, const std::vector<MpiCall>& calls) {
  const uint64_t mpi_ns = page.profile.TimeIn(format::Role::kMpi);
  Grid grid({"MPI%", "time ", "imbalance", "calls", "sent", "received"}, "function");
  for (const MpiCall& call : std::span(calls).first(page.Shown(calls.size()))) {
    const auto bytes = [&](uint64_t analysis::Traffic::* field) -> std::string {
      if (!call.traffic) return "n/a";
      return *call.traffic.*field > 0 ? FormatBytes(*call.traffic.*field) : "";
    };
    grid.Add({ShareCell(call.ns, mpi_ns), page.table.TimeCell(call.ns, call.time),
              ImbalanceCell(call.ns_by_rank, page.profile.job), page.table.CallsCell(call.calls),
              bytes(&analysis::Traffic::bytes_sent), bytes(&analysis::Traffic::bytes_received)},
             ShortName::OfText(call.name));
  }
  page.Section("MPI functions, summed over ranks", grid, calls.size());
}

void WriteSizes(const TextPage& page, const std::vector<MpiCall>& calls) {
  struct Size {
    analysis::Traffic sum;
    uint64_t most_messages = 0;
    const std::string* commonest = nullptr;
  };
  std::map<uint32_t, Size> sizes;
  for (const MpiCall& call : calls) {
    for (const auto& [size_bits, traffic] : call.by_size_bits) {
      Size& size = sizes[size_bits];
      size.sum.Add(traffic);
      if (traffic.calls > size.most_messages)
        std::tie(size.most_messages, size.commonest) = std::pair(traffic.calls, &call.name);
    }
  }
  Grid grid({"from", "below", "transfers", "sent", "received"}, "commonest");
  for (const auto& [size_bits, size] : sizes) {
    uint64_t below = analysis::MostBytes(size_bits);
    AddSaturating(below, 1);
    grid.Add({FormatBytes(analysis::LeastBytes(size_bits)), FormatBytes(below), FormatCount(size.sum.calls),
              FormatBytes(size.sum.bytes_sent), FormatBytes(size.sum.bytes_received)},
             ShortName::OfText(*size.commonest));
  }
  // There are only a few dozen sizes, and a histogram that is cut short misleads.
  page.Section("Message sizes", grid, std::min<size_t>(sizes.size(), 1));
}

void WritePeers(const TextPage& page) {
  struct Pair {
    uint32_t from;
    const analysis::Peer* to;
  };
  std::vector<Pair> pairs;
  const auto keep_heaviest = [&] {
    const auto end = pairs.begin() + static_cast<ptrdiff_t>(page.Shown(pairs.size()));
    std::ranges::partial_sort(pairs, end, {}, [](const Pair& pair) {
      return std::tuple(~pair.to->bytes, ~pair.to->messages, pair.from, pair.to->rank);
    });
    pairs.erase(end, pairs.end());
  };
  size_t all = 0;
  for (const analysis::Rank& rank : page.profile.job.ranks) {
    for (const analysis::Peer& peer : rank.peers) pairs.push_back({rank.number, &peer});
    all += rank.peers.size();
    if (pairs.size() > 2 * page.Shown(pairs.size())) keep_heaviest();
  }
  keep_heaviest();
  Grid grid({"from", "to", "messages", "bytes"}, "");
  for (const auto& [from, to] : pairs) {
    grid.Add({absl::StrCat(from), absl::StrCat(to->rank), FormatCount(to->messages), FormatBytes(to->bytes)},
             ShortName::OfText(""));
  }
  page.Section("Who talks to whom, without collectives", grid, all);
}

}  // namespace

void WriteMpi(TextPage& page) {
  WriteOverview(page);
  const std::vector<MpiCall> calls = MpiRows(page.profile, page.view);
  if (calls.empty()) {
    page.Paragraph(page.view.match.empty() ? "No MPI call was recorded."
                                           : "No MPI function matches '" + page.view.match + "'.");
  }
  WriteCalls(page, calls);
  WriteSizes(page, calls);
  WritePeers(page);
}

}  // namespace flip::report
