// The parts of a profile besides its functions and its tree. The merger's one pass over the files feeds them
// all.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "analysis/run/merge/thread_tree.h"
#include "analysis/run/merge/totals.h"

namespace flip::analysis {

// Processes come in order of rank. Until Finish(), functions are numbered in order of arrival, and the
// current process is the last of the profile's.
class Aggregate {
 public:
  explicit Aggregate(Totals& totals) : totals_(totals), profile_(totals.profile) {}
  virtual ~Aggregate() = default;

  virtual void AddProcess(const MappedProcess& /*process*/) {}
  virtual void AddThread(const MappedProcess& /*process*/, const format::Thread& /*thread*/,
                         const ThreadTree& /*tree*/) {}
  // After a rank's last process, with the sums of all its threads.
  virtual void EndRank(uint32_t /*rank*/, std::span<const LocalFigures> /*functions*/) {}
  // The profile's processes, functions and nodes are final. `new_ids` has each function's final id.
  virtual void Finish(std::span<const FunctionId> /*new_ids*/) {}

 protected:
  const Totals& totals_;
  Profile& profile_;
};

std::unique_ptr<Aggregate> MakeTailCalls(Totals& totals);
std::unique_ptr<Aggregate> MakeRanks(Totals& totals);
std::unique_ptr<Aggregate> MakeMpi(Totals& totals);
std::unique_ptr<Aggregate> MakeThreads(Totals& totals);
std::unique_ptr<Aggregate> MakeStacks(Totals& totals);
std::unique_ptr<Aggregate> MakeHistories(Totals& totals);
std::unique_ptr<Aggregate> MakeMetrics(Totals& totals);
std::unique_ptr<Aggregate> MakeDevices(Totals& totals);
std::unique_ptr<Aggregate> MakeTables(Totals& totals);
std::unique_ptr<Aggregate> MakeOverhead(Totals& totals);

// Each hears of a process after those before it.
inline constexpr std::array kAggregates = {MakeTailCalls, MakeRanks,     MakeMpi,     MakeThreads,
                                           MakeStacks,    MakeHistories, MakeMetrics, MakeDevices,
                                           MakeTables,    MakeOverhead};

// Builds a Spread from the ranks that have the figure.
class SpreadSum {
 public:
  void Add(uint64_t value, uint32_t rank) {
    spread_.min = ranks_++ == 0 ? value : std::min(spread_.min, value);
    if (value > spread_.max) {
      spread_.max = value;
      spread_.max_rank = rank;
    }
    AddSaturating(spread_.sum, value);
  }

  [[nodiscard]] Spread Over(const Job& job) const {
    Spread spread = spread_;
    if (ranks_ < job.ranks.size()) spread.min = 0;
    return spread;
  }

 private:
  Spread spread_;
  uint32_t ranks_ = 0;
};

}  // namespace flip::analysis
