// Compares ranks as they go by, without keeping any one's functions.

#include <set>
#include <utility>

#include "analysis/run/aggregates/aggregate.h"
#include "analysis/run/members.h"

namespace flip::analysis {
namespace {

class Ranks final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    if (!process.rank) return;
    if (job_.ranks.empty() || job_.ranks.back().number != process.rank)
      job_.ranks.emplace_back().number = *process.rank;
    if (process.file.rank) launcher_size_ = std::max<uint64_t>(launcher_size_, process.file.rank->ranks);
  }

  void EndRank(uint32_t rank, std::span<const LocalFigures> functions) override {
    sums_.resize(totals_.functions.size());
    for (const LocalFigures& figures : functions) {
      Sums& sums = sums_[figures.function];
      sums.self_ns.Add(figures.self_ns, rank);
      sums.total_ns.Add(figures.total_ns, rank);
      sums.calls.Add(figures.calls, rank);
    }
  }

  void Finish(std::span<const FunctionId> new_ids) override {
    if (job_.ranks.empty()) return;
    job_.spreads.resize(new_ids.size());
    for (FunctionId id = 0; id < sums_.size(); ++id) {
      const Sums& sums = sums_[id];
      job_.spreads[new_ids[id]] = {sums.self_ns.Over(job_), sums.total_ns.Over(job_), sums.calls.Over(job_)};
    }
    // The launcher's word counts only if the ranks themselves have not told their number.
    job_.size = std::max(job_.size > 0 ? job_.size : launcher_size_, uint64_t{job_.ranks.back().number} + 1);
    std::set<uint32_t> present;
    for (const Rank& rank : job_.ranks) present.insert(rank.number);
    job_.missing = RanksNotIn(present, job_.size);
    FindOwnProcesses();
    CompareSpans();
  }

 private:
  struct Sums {
    SpreadSum self_ns;
    SpreadSum total_ns;
    SpreadSum calls;
  };

  // A rank's own process is the one that called MPI_Init, which outlives a child that it has forked.
  void FindOwnProcesses() {
    const auto claim = [&](uint32_t i) {
      return std::pair(profile_.processes[i].mpi_state.has_value(), profile_.processes[i].wall_ns);
    };
    std::vector<bool> found(job_.ranks.size());
    for (uint32_t i = 0; i < profile_.processes.size(); ++i) {
      const std::optional<uint32_t> number = profile_.processes[i].rank;
      if (!number) continue;
      const auto rank = std::ranges::lower_bound(job_.ranks, *number, {}, &Rank::number);
      const size_t index = rank - job_.ranks.begin();
      if (!found[index] || claim(i) > claim(rank->process)) rank->process = i;
      found[index] = true;
    }
  }

  // A rank that ends early by itself has done less work. One that is cut short has only shown less of it.
  void CompareSpans() {
    constexpr uint64_t kToleratedPart = 50;
    constexpr uint64_t kDoubtOfSuspensionNs = 200'000'000;  // The longest pause between two looks.
    uint64_t longest_ns = 0;
    SpreadSum suspended;
    bool all_have_stopped = true;
    for (const Rank& rank : job_.ranks) {
      const Process& process = profile_.processes[rank.process];
      longest_ns = std::max(longest_ns, process.wall_ns);
      all_have_stopped &= process.unrecorded.stopped_ns > 0;
      suspended.Add(process.suspended_ns, rank.number);
    }
    const bool suspended_as_one = suspended.Over(job_).max - suspended.Over(job_).min < kDoubtOfSuspensionNs;
    SpreadSum lacking;
    uint64_t recorded_ns = 0;
    for (const Rank& rank : job_.ranks) {
      const Process& process = profile_.processes[rank.process];
      // Where all ranks stop and start, the program has chosen the same part of its work on each.
      uint64_t ns = process.wall_ns - process.recorded_ns();
      if (all_have_stopped) ns -= std::min(ns, process.unrecorded.stopped_ns);
      if (suspended_as_one) ns -= std::min(ns, process.suspended_ns);
      if (!process.complete()) ns += longest_ns - process.wall_ns;
      lacking.Add(ns, rank.number);
      recorded_ns = std::max(recorded_ns, process.recorded_ns());
    }
    job_.mismatch_ns = lacking.Over(job_).max - lacking.Over(job_).min;
    job_.is_comparable = job_.mismatch_ns <= recorded_ns / kToleratedPart;
  }

  Job& job_ = profile_.job;
  uint64_t launcher_size_ = 0;
  std::vector<Sums> sums_;  // By function.
};

}  // namespace

std::unique_ptr<Aggregate> MakeRanks(Totals& totals) { return std::make_unique<Ranks>(totals); }

}  // namespace flip::analysis
