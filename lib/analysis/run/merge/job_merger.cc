#include "analysis/run/merge/job_merger.h"

#include <algorithm>
#include <utility>

#include "analysis/run/members.h"
#include "analysis/run/names/mpi_names.h"

namespace flip::analysis {
namespace {

void AddToSpread(Spread& spread, uint64_t value, uint32_t rank, bool is_first) {
  spread.min = is_first ? value : std::min(spread.min, value);
  if (value > spread.max) {
    spread.max = value;
    spread.max_rank = rank;
  }
  AddSaturating(spread.sum, value);
}

void AddTraffic(Traffic& sum, const format::TrafficRecord& record) {
  AddSaturating(sum.calls, record.calls);
  AddSaturating(sum.bytes_sent, record.bytes_sent);
  AddSaturating(sum.bytes_received, record.bytes_received);
}

}  // namespace

void JobMerger::AddProcess(const format::ProcessFile& file, uint32_t rank,
                           const std::vector<FunctionTotals>& functions) {
  if (job_.ranks.empty() || job_.ranks.back().number != rank) {
    CloseRank(functions);
    job_.ranks.emplace_back().number = rank;
  }
  job_.size = std::max(job_.size, uint64_t{rank} + 1);
  if (file.mpi) {
    mpi_size_ = std::max<uint64_t>(mpi_size_, file.mpi->record.ranks);
    job_.mpi_library = std::max(job_.mpi_library, file.mpi->library);
  }
  if (file.rank) launcher_size_ = std::max<uint64_t>(launcher_size_, file.rank->ranks);
  for (const format::Traffic& traffic : file.traffic) {
    if (traffic.record.calls == 0) continue;
    AddTraffic(job_.mpi_functions[traffic.function].by_size_bits[traffic.record.size_bits], traffic.record);
    AddTraffic(job_.ranks.back().traffic, traffic.record);
  }
  for (const format::PeerRecord& record : file.peers) {
    Peer& peer = peers_[record.rank];
    peer.rank = record.rank;
    AddSaturating(peer.messages, record.messages);
    AddSaturating(peer.bytes, record.bytes);
  }
}

void JobMerger::CloseRank(const std::vector<FunctionTotals>& functions) {
  if (job_.ranks.empty()) return;
  Rank& rank = job_.ranks.back();
  rank.peers.reserve(peers_.size());
  for (const auto& [number, peer] : std::exchange(peers_, {})) rank.peers.push_back(peer);

  job_.spreads.resize(functions.size());
  runners_.resize(functions.size());
  std::map<std::string, uint64_t> mpi_ns;
  for (const LocalFigures& figures : sums_.Take()) {
    Spreads& spreads = job_.spreads[figures.function];
    const bool is_first = runners_[figures.function]++ == 0;
    AddToSpread(spreads.self_ns, figures.self_ns, rank.number, is_first);
    AddToSpread(spreads.total_ns, figures.total_ns, rank.number, is_first);
    AddToSpread(spreads.calls, figures.calls, rank.number, is_first);
    const FunctionTotals& function = functions[figures.function];
    if (function.role == format::Role::kMpi && !function.symbols.empty()) {
      AddSaturating(mpi_ns[MpiNameInC(function.symbols.begin()->first)], figures.self_ns);
    }
  }
  for (const auto& [name, ns] : mpi_ns) {
    AddToSpread(job_.mpi_functions[name].self_ns, ns, rank.number, mpi_runners_[name]++ == 0);
  }
}

Job JobMerger::Finish(const std::vector<FunctionTotals>& functions) && {
  CloseRank(functions);
  for (FunctionId id = 0; id < runners_.size(); ++id) {
    Spreads& spreads = job_.spreads[id];
    if (runners_[id] < job_.ranks.size()) spreads.self_ns.min = spreads.total_ns.min = spreads.calls.min = 0;
  }
  for (const auto& [name, runners] : mpi_runners_) {
    if (runners < job_.ranks.size()) job_.mpi_functions[name].self_ns.min = 0;
  }
  job_.size = std::max(job_.size, mpi_size_ > 0 ? mpi_size_ : launcher_size_);
  std::set<uint32_t> present;
  for (const Rank& rank : job_.ranks) present.insert(rank.number);
  job_.missing = RanksNotIn(present, job_.size);
  return std::move(job_);
}

}  // namespace flip::analysis
