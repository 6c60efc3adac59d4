#include "analysis/findings/findings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "analysis/ranks/balance.h"

namespace flip::analysis {
namespace findings {
namespace {

using format::Role;

class Finder {
 public:
  explicit Finder(const Profile& profile) : profile_(profile) {
    for (FunctionId id = 0; id < profile.functions.size(); ++id) {
      if (profile.functions[id].ran) by_weight_.push_back(id);
    }
    std::ranges::stable_sort(by_weight_, std::greater{}, [&](FunctionId id) {
      return std::pair(FiguresOf(id).self_ns, FiguresOf(id).total_ns);
    });
  }

  std::vector<Finding> Find(const Waits* waits) && {
    FindHeaviest();
    for (const DeviceFinding& finding : DeviceFindings(profile_)) found_.emplace_back(finding);
    FindImbalance();
    FindMpiTime();
    if (waits != nullptr) FindMpiWaits(*waits);
    FindIdleTime();
    FindOverhead();
    if (profile_.job.ranks.size() < 2) FindCallCount();
    FindEvidence();
    return std::move(found_);
  }

 private:
  [[nodiscard]] const Figures& FiguresOf(FunctionId id) const { return profile_.functions[id].figures; }

  [[nodiscard]] bool StandsOut(uint64_t ns, uint64_t error_ns) const {
    return ns > error_ns && ns > profile_.unsuspended_ns() / 100;
  }

  void FindHeaviest() {
    constexpr size_t kMostFunctions = 6;
    Heaviest heaviest;
    for (const FunctionId id : by_weight_) {
      if (heaviest.functions.size() == kMostFunctions || FiguresOf(id).self_ns == 0) break;
      heaviest.functions.push_back(id);
      AddSaturating(heaviest.self_ns, FiguresOf(id).self_ns);
    }
    if (!heaviest.functions.empty() && by_weight_.size() > 1) {
      const Figures& first = FiguresOf(by_weight_[0]);
      const Figures& second = FiguresOf(by_weight_[1]);
      heaviest.first_is_clear =
          second.self_ns == 0 ||
          static_cast<double>(first.self_ns - second.self_ns) >
              std::hypot(static_cast<double>(first.self_error_ns), static_cast<double>(second.self_error_ns));
    }
    found_.emplace_back(heaviest);
  }

  void FindImbalance() {
    const std::optional<FunctionId> worst = WorstImbalance(profile_);
    if (!worst) return;
    const Spread& self = profile_.job.spreads[*worst].self_ns;
    found_.emplace_back(Imbalance{*worst, self.max_rank, self.max, Mean(self, profile_.job)});
  }

  void FindMpiTime() {
    const std::vector<RankFigures> ranks = FiguresByRank(profile_);
    const std::optional<double> share = MpiShare(ranks);
    const std::vector<MpiCall>& calls = profile_.job.mpi_calls;
    if (!share || calls.empty()) return;
    const MpiCall& longest = *std::ranges::max_element(calls, {}, &MpiCall::ns);
    std::optional<Efficiency> efficiency = EfficiencyOf(ranks, profile_.job);
    if (efficiency && ranks.size() == 1 && !efficiency->threads) efficiency.reset();
    // Idle threads waste a job's cores even if MPI takes no time.
    constexpr double kNearlyPerfect = 0.98;
    if (!StandsOut(profile_.TimeIn(Role::kMpi), ErrorOfTimeIn(profile_, Role::kMpi)) &&
        !(efficiency && efficiency->parallel < kNearlyPerfect)) {
      return;
    }
    found_.emplace_back(MpiTime{*share, BasisOfTimeIn(profile_, Role::kMpi),
                                longest.ns > 0 ? longest.name : "",
                                efficiency ? std::optional(efficiency->parallel) : std::nullopt});
  }

  void FindMpiWaits(const Waits& waits) {
    const std::vector<WaitGroup> groups = GroupWaits(waits, WaitsBy::kKindAndPath);
    uint64_t ns = 0;
    uint64_t calls = 0;
    for (const WaitGroup& group : groups) {
      AddSaturating(ns, group.ns);
      AddSaturating(calls, group.calls);
    }
    // On one host all ranks read one clock.
    const bool exceeds_clocks =
        waits.coverage.hosts < 2 || ns / std::max<uint64_t>(calls, 1) > waits.coverage.clock_error_ns;
    if (StandsOut(ns, 0) && exceeds_clocks) found_.emplace_back(MpiWaits{&waits, ns, groups.front()});
  }

  void FindIdleTime() {
    if (const uint64_t ns = profile_.TimeIn(Role::kWaiting);
        StandsOut(ns, ErrorOfTimeIn(profile_, Role::kWaiting)))
      found_.emplace_back(OpenMpWaits{ns, BasisOfTimeIn(profile_, Role::kWaiting)});
    // Every run has a little of it, while the loader and libc start up.
    const Figures& root = profile_.nodes[kRootNode].figures;
    const uint64_t ns = root.self_ns - root.blocked_on(format::Cause::kSuspended);
    if (StandsOut(ns, root.samples > 0 ? root.self_error_ns : 0)) found_.emplace_back(Unattributed{ns});
  }

  void FindOverhead() {
    const Overhead& overhead = profile_.overhead;
    const std::optional<double> target = profile_.Leader().target;
    found_.emplace_back(
        OwnOverhead{overhead.Estimate(), target,
                    overhead.started_slowly() ? std::optional(overhead.startup_ns) : std::nullopt,
                    overhead.CountingBeyond(target), overhead.is_of_wall_time()});
  }

  void FindCallCount() {
    CallCount all;
    for (const FunctionId id : by_weight_) {
      const Calls& calls = FiguresOf(id).calls;
      if (calls.count == 0) continue;
      if (all.functions++ == 0 || calls.count > FiguresOf(all.most_called).calls.count) all.most_called = id;
      AddSaturating(all.calls, calls.count);
      all.is_exact &= calls.kind == Calls::Kind::kExact;
    }
    if (all.functions > 0) found_.emplace_back(all);
  }

  void FindEvidence() {
    // To know a share of a tenth with a standard error of one percentage point.
    constexpr uint64_t kEnoughSamples = 900;
    double all_ns = 0;
    double measured_ns = 0;
    for (const FunctionId id : by_weight_) {
      const auto ns = static_cast<double>(FiguresOf(id).self_ns);
      all_ns += ns;
      if (FiguresOf(id).self_time == Basis::kMeasured) measured_ns += ns;
    }
    if (all_ns > 0)
      found_.emplace_back(Evidence{1 - measured_ns / all_ns, profile_.samples >= kEnoughSamples});
  }

  const Profile& profile_;
  std::vector<FunctionId> by_weight_;  // Those that ran, heaviest first.
  std::vector<Finding> found_;
};

}  // namespace
}  // namespace findings

std::vector<Finding> Findings(const Profile& profile, const Waits* waits) {
  return findings::Finder(profile).Find(waits);
}

Basis BasisOfTimeIn(const Profile& profile, format::Role role) {
  std::optional<Basis> basis;
  for (const Function& function : profile.functions) {
    if (function.role != role || function.figures.self_ns == 0) continue;
    basis = !basis || basis == function.figures.self_time ? function.figures.self_time : Basis::kMixed;
  }
  return basis.value_or(Basis::kMeasured);
}

}  // namespace flip::analysis
