#include "analysis/run/merge/attribution.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "analysis/run/merge/state_fit.h"
#include "analysis/run/merge/tick_bias.h"

namespace flip::analysis {
namespace {

using format::BlockedRecord;
using format::SampleRecord;

constexpr double kNs2PerUs2 = 1e6;
constexpr double kTickNs = 4e6;
// In a timing where no look found any, less blocked time than this, or this part, is the noise of the fit.
constexpr double kLeastUnseenBlockNs = 1e6;
constexpr double kLeastUnseenBlockShare = 0.01;

double Real(uint64_t ns) { return static_cast<double>(ns); }
uint64_t AtMost(double ns, uint64_t limit) {
  return ns >= Real(limit) ? limit : static_cast<uint64_t>(std::max(std::round(ns), 0.0));
}

uint64_t SelfNs(const format::TimingRecord& timing) { return std::max<int64_t>(timing.self_ns, 0); }
double WaitNs(const SampleRecord& sample) {
  return std::max(Real(sample.weight_ns) - Real(sample.cpu_ns), 0.0);
}

// An older file has no squares, so its samples count as equal.
double SquaresOf(const SampleRecord& sample) {
  return std::max(Real(sample.squares_us2) * kNs2PerUs2,
                  Real(sample.weight_ns) * Real(sample.weight_ns) / std::max(Real(sample.samples), 1.0));
}
double SquaresOf(const BlockedRecord& blocked) { return Real(blocked.squares_us2) * kNs2PerUs2; }

uint64_t WithoutFlip(uint64_t cpu_ns, const format::ThreadRecord& thread) {
  for (const uint64_t part : {thread.calls_ns, thread.control_ns, thread.sampling_ns})
    cpu_ns -= std::min(cpu_ns, part);
  return cpu_ns;
}

// What samples and looks have seen of a timing, or of the whole thread.
struct Evidence {
  double samples = 0;
  double running_ns = 0;
  double preempted_ns = 0;
  double blocked_ns = 0;
  double woken_ns = 0;
  double squares = 0;

  void Add(const SampleRecord& sample) {
    samples += Real(sample.samples);
    running_ns += Real(sample.weight_ns) - WaitNs(sample);
    preempted_ns += WaitNs(sample);
    squares += SquaresOf(sample);
  }
  void Add(const BlockedRecord& blocked) {
    blocked_ns += Real(blocked.weight_ns);
    woken_ns += Real(blocked.ready_ns);
    squares += SquaresOf(blocked);
  }
  [[nodiscard]] double ns() const { return running_ns + preempted_ns + blocked_ns + woken_ns; }
};

// The one sample that a thread's time in step with the tick is worth, with its part of the waits for a core.
double InStepSquares(const format::Thread& thread, const Evidence& samples) {
  const double stretch = samples.running_ns > 0 ? 1 + samples.preempted_ns / samples.running_ns : 1;
  return std::pow(InStepNs(thread) * stretch, 2);
}

// A timing's measured time, on its way to the nodes.
struct Pool {
  uint64_t ns = 0;  // Without `held_ns`.
  uint64_t held_ns = 0;
  Evidence seen;
};

// The indices of a thread's records, by timing.
class ByTiming {
 public:
  template <typename Record>
  ByTiming(const std::vector<Record>& records, size_t timings)
      : ends_(timings + 1), indices_(records.size()) {
    for (const Record& record : records) ++ends_[record.timing];
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    for (size_t i = records.size(); i-- > 0;) indices_[--ends_[records[i].timing]] = i;
  }

  std::span<const uint32_t> operator[](uint32_t timing) const {
    return std::span(indices_).subspan(ends_[timing], ends_[timing + 1] - ends_[timing]);
  }

 private:
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> indices_;
};

// Hands out a time by weight. Rounding the running total, and not each part, makes the parts add up.
class Dealer {
 public:
  Dealer(uint64_t ns, double weights) : ns_(ns), weights_(AtMost(weights, UINT64_MAX)) {}

  uint64_t Deal(double weight, bool is_last) {
    weights_so_far_ += weight;
    const __uint128_t product = static_cast<__uint128_t>(ns_) * AtMost(weights_so_far_, weights_);
    const auto so_far_ns = static_cast<uint64_t>(is_last ? ns_ : product / std::max<uint64_t>(weights_, 1));
    return so_far_ns - std::exchange(dealt_ns_, so_far_ns);
  }

 private:
  uint64_t ns_;
  uint64_t weights_;
  double weights_so_far_ = 0;
  uint64_t dealt_ns_ = 0;
};

class Attribution {
 public:
  explicit Attribution(const format::Thread& thread)
      : thread_(thread),
        pools_(thread.timings.size()),
        samples_(thread.samples, pools_.size()),
        blocked_(thread.blocked, pools_.size()) {
    for (size_t i = 0; i < pools_.size(); ++i) {
      pools_[i].ns = SelfNs(thread.timings[i]);
      measured_ns_ += Real(pools_[i].ns);
    }
    const auto add = [&](const auto& record) {
      pools_[record.timing].seen.Add(record);
      seen_.Add(record);
    };
    std::ranges::for_each(thread.samples, add);
    if (seen_.squares > 0) bias_factor_ += InStepSquares(thread, seen_) / seen_.squares;
    if (thread.states) std::ranges::for_each(thread.blocked, add);
    shares_.reserve(pools_.size() + thread.samples.size() + thread.blocked.size());
  }

  std::vector<Share> Shares() && {
    thread_.states ? ShareByState(*thread_.states) : ShareWithoutStates();
    return std::move(shares_);
  }

 private:
  // Samples leave out the time that a thread was blocked, so that is what they lack in all.
  void ShareWithoutStates() {
    if (seen_.samples > 0) {
      const double sample_ns = seen_.ns() / seen_.samples;
      // Two samples' worth may be just the time since the last sample.
      if (const double lacking_ns = measured_ns_ - seen_.ns(); lacking_ns > 2 * sample_ns)
        HoldBack(lacking_ns, sample_ns);
    }
    for (uint32_t timing = 0; timing < pools_.size(); ++timing) {
      Pool& pool = pools_[timing];
      if (pool.seen.ns() == 0) pool.ns += std::exchange(pool.held_ns, 0);
      Keep(timing, Share::Kind::kAsleep, {.self_ns = pool.held_ns});
      ShareAwake(timing, pool.ns, 0);
    }
  }

  void ShareByState(const format::StatesRecord& states) {
    ByState totals = {Real(WithoutFlip(states.running_ns, thread_.record)), Real(states.ready_ns),
                      Real(states.blocked_ns)};
    // The kernel does not count a core that the hypervisor has taken away, but samples notice the wait.
    const double stolen_ns = std::clamp(seen_.preempted_ns - totals[kReadyState], 0.0, totals[kBlockedState]);
    totals[kReadyState] += stolen_ns;
    totals[kBlockedState] -= stolen_ns;
    // A wait in the middle of FLIP's own work is in no timing.
    const double watched_ns = std::accumulate(totals.begin(), totals.end(), Real(states.suspended_ns));
    totals[kReadyState] -= std::clamp(watched_ns - measured_ns_, 0.0, totals[kReadyState]);
    SpreadUnseenWaits(totals[kReadyState]);
    const double left_ns = HoldBack(Real(states.suspended_ns), 0);
    totals[kBlockedState] += left_ns;

    // The timings of which nothing is known share the first row, so the fit's cost follows the samples.
    std::vector<StateRow> rows = {{.ns = 0, .parts = Guess(totals, 1)}};
    for (const Pool& pool : pools_) {
      if (pool.seen.ns() > 0) {
        rows.push_back(RowOf(pool, totals, Real(states.look_ns)));
      } else {
        rows.front().ns += Real(pool.ns);
      }
    }
    FitStates(rows, totals);
    size_t next_row = 1;
    for (uint32_t timing = 0; timing < pools_.size(); ++timing)
      SharePool(timing, rows[pools_[timing].seen.ns() > 0 ? next_row++ : 0]);
  }

  // Between two samples that a sleep divides, a wait for a core may have followed the waking or a preemption.
  // Each kind gets as much of those as it has of the waits that were seen.
  void SpreadUnseenWaits(double ready_ns) {
    const double seen_ns = seen_.preempted_ns + seen_.woken_ns;
    const double unseen_ns = std::max(ready_ns - seen_ns, 0.0);
    const double woken_growth = seen_ns > 0 ? unseen_ns / seen_ns : 0;
    if (seen_.running_ns > 0)
      unseen_wait_rate_ = std::max(unseen_ns - woken_growth * seen_.woken_ns, 0.0) / seen_.running_ns;
    if (ready_ns > 0) unseen_wait_share_ = unseen_ns / ready_ns;
    for (Pool& pool : pools_) {
      pool.seen.preempted_ns += unseen_wait_rate_ * pool.seen.running_ns;
      pool.seen.woken_ns *= 1 + woken_growth;
    }
  }

  // Takes `ns` from the timings whose time exceeds what was seen of them, and returns what is left. The two
  // also differ by chance, so those come first whose excess is least likely to be chance.
  double HoldBack(double ns, double least_unseen_ns) {
    if (ns <= 0) return 0;
    const auto excess_ns = [](const Pool& pool) { return Real(pool.ns) - pool.seen.ns(); };
    std::vector<std::pair<double, Pool*>> by_significance;
    for (Pool& pool : pools_) {
      if (excess_ns(pool) > (pool.seen.samples > 0 ? 0 : least_unseen_ns))
        by_significance.emplace_back(-excess_ns(pool) / std::sqrt(pool.seen.samples + 1), &pool);
    }
    std::ranges::sort(by_significance);
    for (const auto& [falling_significance, pool] : by_significance) {
      pool->held_ns = AtMost(std::min(ns, excess_ns(*pool)), pool->ns);
      pool->ns -= pool->held_ns;
      ns -= Real(pool->held_ns);
    }
    return std::max(ns, 0.0);
  }

  // For time that nothing has seen. Most functions never block, even in a thread that mostly does.
  static ByState Guess(ByState totals, double ns) {
    constexpr double kShareThatBlocks = 0.1;
    totals[kBlockedState] *= kShareThatBlocks;
    const double sum = std::accumulate(totals.begin(), totals.end(), 1.0);
    for (double& part : totals) part *= ns / sum;
    return totals;
  }

  // A state that was not seen in a timing gets a fraction of a sample. What the evidence then lacks, or has
  // too much, goes to the states by their variances: samples know the running time far better than the waits.
  [[nodiscard]] StateRow RowOf(const Pool& pool, const ByState& totals, double look_ns) const {
    constexpr double kDoubtOfWaits = 0.3;  // They come in lumps, and often not where a sample is.
    constexpr double kLeastKept = 0.01;
    const Evidence& seen = pool.seen;
    const double ns = Real(pool.ns);
    const double sample_ns = seen_.samples > 0 ? seen_.running_ns / seen_.samples : kTickNs;
    ByState parts = Guess(totals, std::min(ns, sample_ns) / 4);
    parts[kRunningState] += seen.running_ns;
    parts[kReadyState] += seen.preempted_ns + seen.woken_ns;
    parts[kBlockedState] += seen.blocked_ns;

    const ByState usual = Guess(totals, ns);
    const double ready_ns = std::max(parts[kReadyState], usual[kReadyState]);
    const ByState variances = {parts[kRunningState] * sample_ns,
                               ready_ns * (sample_ns + kDoubtOfWaits * kDoubtOfWaits * ready_ns),
                               std::max(parts[kBlockedState], usual[kBlockedState]) * look_ns};
    const double lacking_ns = ns - std::accumulate(parts.begin(), parts.end(), 0.0);
    const double variance = std::accumulate(variances.begin(), variances.end(), 1.0);
    for (int state = 0; state < kStates; ++state)
      parts[state] =
          std::max(parts[state] + lacking_ns * variances[state] / variance, kLeastKept * parts[state]);
    return {.ns = ns, .parts = parts};
  }

  void SharePool(uint32_t timing, const StateRow& row) {
    const Pool& pool = pools_[timing];
    Amounts suspended{.self_ns = pool.held_ns};
    suspended.blocked_on(format::Cause::kSuspended) = pool.held_ns;
    Keep(timing, Share::Kind::kSuspended, suspended);

    const double scale = row.ns > 0 ? Real(pool.ns) / row.ns : 0;
    uint64_t blocked_ns = AtMost(row.parts[kBlockedState] * scale, pool.ns);
    if (pool.seen.blocked_ns == 0 &&
        Real(blocked_ns) < std::max(kLeastUnseenBlockNs, kLeastUnseenBlockShare * Real(pool.ns)))
      blocked_ns = 0;
    const uint64_t ready_ns = AtMost(row.parts[kReadyState] * scale, pool.ns - blocked_ns);
    const double waits_ns = pool.seen.woken_ns + pool.seen.preempted_ns;
    const uint64_t woken_ns =
        waits_ns > 0 ? AtMost(Real(ready_ns) * pool.seen.woken_ns / waits_ns, ready_ns) : 0;
    ShareAsleep(timing, blocked_ns, woken_ns);
    ShareAwake(timing, pool.ns - blocked_ns - ready_ns, ready_ns - woken_ns);
  }

  // Without states, `running_ns` is all time that is not blocked, and the shares say nothing of it.
  void ShareAwake(uint32_t timing, uint64_t running_ns, uint64_t ready_ns) {
    const auto amounts_of = [&](uint64_t running, uint64_t ready) {
      return Amounts{
          .self_ns = running + ready, .running_ns = thread_.states ? running : 0, .ready_ns = ready};
    };
    const Evidence& seen = pools_[timing].seen;
    if (seen.running_ns + seen.preempted_ns == 0)
      Keep(timing, Share::Kind::kAwake, amounts_of(std::exchange(running_ns, 0), std::exchange(ready_ns, 0)));
    Dealer running(running_ns, thread_.states ? seen.running_ns : seen.ns());
    Dealer ready(ready_ns, seen.preempted_ns > 0 ? seen.preempted_ns : seen.running_ns);
    const std::span<const uint32_t> records = samples_[timing];
    for (const uint32_t record : records) {
      const SampleRecord& sample = thread_.samples[record];
      const double cpu_ns = Real(sample.weight_ns) - WaitNs(sample);
      const double wait_ns = seen.preempted_ns > 0 ? WaitNs(sample) + unseen_wait_rate_ * cpu_ns : cpu_ns;
      const bool is_last = record == records.back();
      Amounts amounts = amounts_of(running.Deal(thread_.states ? cpu_ns : Real(sample.weight_ns), is_last),
                                   ready.Deal(wait_ns, is_last));
      amounts.samples = sample.samples;
      amounts.sampled_cpu_ns = sample.cpu_ns;
      Place(sample, record, Share::Kind::kAwake, amounts, Real(sample.weight_ns));
    }
  }

  void ShareAsleep(uint32_t timing, uint64_t blocked_ns, uint64_t woken_ns) {
    const Evidence& seen = pools_[timing].seen;
    if (seen.blocked_ns == 0) {
      Amounts unseen{.self_ns = blocked_ns};
      unseen.blocked_on(format::Cause::kOther) = std::exchange(blocked_ns, 0);
      Keep(timing, Share::Kind::kAsleep, unseen);
    }
    Dealer blocked(blocked_ns, seen.blocked_ns);
    const std::span<const uint32_t> records = blocked_[timing];
    double waits_ns = 0;
    for (const uint32_t record : records) waits_ns += Real(thread_.blocked[record].ready_ns);
    Dealer woken(woken_ns, waits_ns);
    for (const uint32_t record : records) {
      const BlockedRecord& place = thread_.blocked[record];
      Amounts amounts{.ready_ns = woken.Deal(Real(place.ready_ns), record == records.back())};
      amounts.blocked_on(place.cause) = blocked.Deal(Real(place.weight_ns), record == records.back());
      amounts.self_ns = amounts.ready_ns + amounts.blocked_ns();
      Place(place, record, Share::Kind::kAsleep, amounts, Real(place.weight_ns) + Real(place.ready_ns));
    }
  }

  template <typename Record>
  void Place(const Record& place, uint32_t record, Share::Kind kind, const Amounts& amounts,
             double weight_ns) {
    if (amounts.self_ns == 0 && amounts.samples == 0) return;
    const double scale = weight_ns > 0 ? Real(amounts.self_ns) / weight_ns : 0;
    const double squares = SquaresOf(place);
    // At worst all its samples are as one.
    const double biased_squares = std::max(std::min(squares * bias_factor_, weight_ns * weight_ns), squares);
    shares_.push_back({.from = thread_.timings[place.timing].node,
                       .to = place.node,
                       .amounts = amounts,
                       .kind = kind,
                       .timing = place.timing,
                       .record = record,
                       .variance = (kind == Share::Kind::kAwake ? biased_squares : squares) * scale * scale,
                       .guessed_ns = Real(amounts.ready_ns) * unseen_wait_share_});
  }

  void Keep(uint32_t timing, Share::Kind kind, const Amounts& amounts) {
    if (amounts.self_ns == 0) return;
    const uint32_t node = thread_.timings[timing].node;
    shares_.push_back({.from = node,
                       .to = kind == Share::Kind::kSuspended ? kRootNode : node,
                       .amounts = amounts,
                       .kind = kind,
                       .timing = timing,
                       .variance = Real(amounts.self_ns) * Real(amounts.self_ns)});
  }

  const format::Thread& thread_;
  std::vector<Pool> pools_;
  ByTiming samples_;
  ByTiming blocked_;
  Evidence seen_;
  double measured_ns_ = 0;
  double bias_factor_ = 1;        // Of the variance of samples; see InStepNs().
  double unseen_wait_rate_ = 0;   // The waits for a core that nothing has placed, for each ns of running.
  double unseen_wait_share_ = 0;  // Their part of all waits.
  std::vector<Share> shares_;
};

}  // namespace

std::vector<Share> ShareOutTime(const format::Thread& thread) { return Attribution(thread).Shares(); }

Resolution ResolutionOf(const format::Thread& thread) {
  // The error of a function that was never seen is this many times the resolution, and no more than all time.
  const double most_unseen = std::sqrt(4 * kUnseenSamples);
  Evidence awake;
  for (const SampleRecord& sample : thread.samples) awake.Add(sample);
  const double awake_ns = std::max(awake.ns(), Real(ProgramNs(thread.record)));
  double sample_ns = awake_ns / most_unseen;
  awake.squares += InStepSquares(thread, awake);
  if (awake.ns() > 0) sample_ns = std::min(sample_ns, awake.squares / awake.ns() * (awake_ns / awake.ns()));
  const format::StatesRecord states = thread.states.value_or(format::StatesRecord{});
  return {.sample_ns = AtMost(sample_ns, UINT64_MAX),
          .look_ns = AtMost(Real(states.blocked_ns) / most_unseen, states.look_ns)};
}

uint64_t ProgramNs(const format::ThreadRecord& thread) { return WithoutFlip(thread.cpu_ns, thread); }

}  // namespace flip::analysis
