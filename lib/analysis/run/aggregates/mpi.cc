// Each process's state and time in MPI, and the job's calls and messages.

#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>
#include <utility>

#include "analysis/run/aggregates/aggregate.h"
#include "analysis/run/names/mpi_names.h"

namespace flip::analysis {
namespace {

void AddBinding(const Figures& figures, MpiCall& call) {
  if (call.ns == 0) {
    call.time = figures.self_time;
  } else if (figures.self_ns > 0 && call.time != figures.self_time) {
    call.time = Basis::kMixed;
  }
  call.ns += figures.self_ns;
  if (figures.calls.kind == Calls::Kind::kUnknown) return;
  AddSaturating(call.calls.count, figures.calls.count);
  if (call.calls.kind != Calls::Kind::kAtLeast) call.calls.kind = figures.calls.kind;
}

class Mpi final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    const format::ProcessFile& file = process.file;
    for (const format::Symbol& symbol : file.symbols) {
      const LocalFunction function = process.functions[symbol.record.function];
      if (function.is_mpi() && IsMpiSetup(MpiNameInC(symbol.name))) setup_functions_.insert(function.id);
    }
    if (file.mpi) {
      profile_.processes.back().mpi_state = file.mpi->record.state;
      profile_.processes.back().abort_code = file.mpi->record.abort_code;
    }
    if (process.rank) AddToJob(file);
  }

  // Self times, so that nothing counts twice when one wrapper calls another, or MPI calls the program.
  void AddThread(const MappedProcess& /*process*/, const format::Thread& /*thread*/,
                 const ThreadTree& tree) override {
    std::vector<bool> in_setup(tree.nodes.size());
    for (size_t i = 1; i < in_setup.size(); ++i) {
      const ThreadNode& node = tree.nodes[i];
      in_setup[i] = in_setup[node.parent] || (node.is_mpi && setup_functions_.contains(node.function));
    }
    uint64_t setup_ns = 0;
    uint64_t other_ns = 0;
    for (const Share& share : tree.shares) {
      if (tree.nodes[share.to].is_mpi) (in_setup[share.to] ? setup_ns : other_ns) += share.amounts.self_ns;
    }
    // No other call overlaps MPI_Init or MPI_Finalize, so they count whichever thread has made them.
    Process& process = profile_.processes.back();
    const uint64_t longest_ns = std::max(process.mpi_ns - process.mpi_setup_ns, other_ns);
    process.mpi_setup_ns += setup_ns;
    process.mpi_ns = process.mpi_setup_ns + longest_ns;
  }

  void EndRank(uint32_t rank, std::span<const LocalFigures> functions) override {
    if (std::exchange(initialized_, 0) > 1) ++shared_ranks_;
    job_.ranks.back().peers.reserve(peers_.size());
    for (const auto& [number, peer] : std::exchange(peers_, {})) job_.ranks.back().peers.push_back(peer);
    std::map<std::string, uint64_t> self_ns;
    for (const LocalFigures& figures : functions) {
      const FunctionTotals& function = totals_.functions[figures.function];
      if (function.role == format::Role::kMpi && !function.symbols.empty())
        AddSaturating(self_ns[MpiNameInC(function.symbols.begin()->first)], figures.self_ns);
    }
    for (const auto& [name, ns] : self_ns) self_ns_[name].Add(ns, rank);
  }

  void Finish(std::span<const FunctionId> /*new_ids*/) override {
    if (shared_ranks_ > 0) {
      profile_.warnings.push_back(
          {"several MPI programs had the same rank, so its functions are their sum, and its wall time and "
           "time in "
           "MPI are those of the longest; give each program its own -o",
           shared_ranks_});
    }
    for (const Function& function : profile_.functions) {
      if (!function.ran || function.role != format::Role::kMpi) continue;
      // The first symbol, as in EndRank().
      const std::string& symbol =
          function.aliases.empty() ? function.symbol : std::min(function.symbol, function.aliases.front());
      AddBinding(function.figures, calls_[MpiNameInC(symbol)]);
    }
    for (auto& [name, call] : calls_) {
      call.name = name;
      if (const auto sum = self_ns_.find(name); sum != self_ns_.end()) {
        call.ns_by_rank = sum->second.Over(job_);
        // Bytes are booked only after MPI_Init, which a program with sessions need not call.
        if (!call.traffic && call.calls.kind != Calls::Kind::kUnknown && !job_.mpi_library.empty())
          call.traffic = Traffic{};
      }
      job_.mpi_calls.push_back(std::move(call));
    }
  }

 private:
  void AddToJob(const format::ProcessFile& file) {
    if (file.mpi) {
      ++initialized_;
      job_.size = std::max<uint64_t>(job_.size, file.mpi->record.ranks);
      job_.mpi_library = std::max(job_.mpi_library, file.mpi->library);
    }
    for (const auto& [record, function] : file.traffic) {
      if (record.calls == 0) continue;
      const Traffic traffic{record.calls, record.bytes_sent, record.bytes_received};
      MpiCall& call = calls_[function];
      if (!call.traffic) call.traffic = Traffic{};
      call.traffic->Add(traffic);
      call.by_size_bits[record.size_bits].Add(traffic);
      job_.ranks.back().traffic.Add(traffic);
    }
    for (const format::PeerRecord& record : file.peers) {
      Peer& peer = peers_[record.rank];
      peer.rank = record.rank;
      AddSaturating(peer.messages, record.messages);
      AddSaturating(peer.bytes, record.bytes);
    }
  }

  Job& job_ = profile_.job;
  uint32_t initialized_ = 0;  // The current rank's processes that called MPI_Init.
  uint64_t shared_ranks_ = 0;
  absl::flat_hash_set<FunctionId> setup_functions_;
  std::map<uint32_t, Peer> peers_;            // Of the current rank.
  std::map<std::string, SpreadSum> self_ns_;  // By name in C.
  std::map<std::string, MpiCall> calls_;      // The same.
};

}  // namespace

std::unique_ptr<Aggregate> MakeMpi(Totals& totals) { return std::make_unique<Mpi>(totals); }

}  // namespace flip::analysis
