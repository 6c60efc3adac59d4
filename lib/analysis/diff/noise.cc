#include "analysis/diff/noise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

namespace flip::analysis {
namespace {

// A profile has hundreds of functions, and none of them may pass this many standard deviations by chance.
constexpr double kDeviations = 4;

// Standard deviations that even a quiet machine has.
constexpr double kRelativeJitter = 0.01;  // Caches, alignment and placement in memory.
constexpr double kHiccupNs = 2e6;         // Interrupts, and pauses of a virtual machine.
constexpr double kCalibrationNs = 5;      // In the cost that is taken off each timed call.

constexpr double kUsualSampleNs = 4e6;
constexpr double kLeastSampleNs = 1e3;
constexpr double kWaitJitterNs = 20e6;
constexpr double kLongestStallNs = 100e6;  // As when a container has used up its share of the CPU.
constexpr double kSleeperCpuShare = 0.05;
constexpr double kVaguestWitness = 0.15;  // A relative standard deviation.
constexpr size_t kMostWitnesses = 32;

double Square(double value) { return value * value; }

uint64_t WholeNs(double ns) { return static_cast<uint64_t>(std::round(std::clamp(ns, 0.0, 1e19))); }

// What one sample of `time` stands for, or the run's mean if that is more.
double SampleNs(const ObservedTime& time, double mean_sample_ns) {
  return std::max(
      static_cast<double>(time.sampled_cpu_ns) / static_cast<double>(std::max<uint64_t>(time.samples, 1)),
      mean_sample_ns);
}

double SamplingVariance(const ObservedTime& time, double mean_sample_ns) {
  const double sample_ns = SampleNs(time, mean_sample_ns);
  return (static_cast<double>(time.sampled_cpu_ns) + sample_ns) * sample_ns;
}

// Generous, so that what exceeds it was surely not spent computing.
double MostCpuNs(const ObservedTime& time, double sample_ns) {
  return static_cast<double>(time.sampled_cpu_ns) + 3 * std::sqrt(SamplingVariance(time, sample_ns));
}

bool Sleeps(const ObservedTime& time, double sample_ns) {
  const auto ns = static_cast<double>(time.ns);
  return time.basis == Basis::kMeasured && ns > MostCpuNs(time, sample_ns) &&
         static_cast<double>(time.sampled_cpu_ns) < kSleeperCpuShare * ns;
}

Basis BasisOf(const BeforeAndAfter<ObservedTime>& times) {
  const Basis first = times[0].basis.value_or(times[1].basis.value_or(Basis::kSampled));
  return first == times[1].basis.value_or(first) ? first : Basis::kMixed;
}

}  // namespace

NoiseModel::NoiseModel(const Profile& before, const Profile& after, const Matching& matching, double drift)
    : matching_(matching),
      widest_factor_((1 + drift) / (1 - drift)),
      runs_{Survey(before, matching, 0), Survey(after, matching, 1)},
      speeds_(matching.functions.size()) {
  EstimateSpeeds();
}

NoiseModel::Run NoiseModel::Survey(const Profile& profile, const Matching& matching, size_t run) {
  auto cpu_ns = static_cast<double>(profile.overhead.program_ns);
  // With few samples, the time since each thread's last one would distort the mean.
  constexpr uint64_t kEnoughSamples = 25;
  const double sample_ns = profile.samples < kEnoughSamples
                               ? kUsualSampleNs
                               : std::max(cpu_ns / static_cast<double>(profile.samples), kLeastSampleNs);
  cpu_ns -= static_cast<double>(profile.nodes[kRootNode].figures.sampled_cpu_ns);
  double wall_ns = 0;
  for (const MatchedFunction& function : matching.functions) {
    const ObservedTime& self = function.self[run];
    if (function.waits_for_others() || Sleeps(self, sample_ns)) {
      cpu_ns -= static_cast<double>(self.sampled_cpu_ns);
    } else {
      wall_ns += static_cast<double>(self.ns);
    }
  }
  const double off_cpu_ns = std::clamp(wall_ns - cpu_ns, 0.0, wall_ns);
  return {sample_ns, off_cpu_ns, off_cpu_ns / std::max(wall_ns, 1.0)};
}

NoiseModel::Work NoiseModel::WorkOf(const BeforeAndAfter<ObservedTime>& times) const {
  Work sampled;
  Work clocked;
  for (size_t i = 0; i < times.size(); ++i) {
    const ObservedTime& time = times[i];
    const Run& run = runs_[i];
    const double sample_ns = SampleNs(time, run.sample_ns);
    sampled.ns[i] = static_cast<double>(time.sampled_cpu_ns);
    sampled.variance[i] = SamplingVariance(time, run.sample_ns);

    const auto ns = static_cast<double>(time.ns);
    // The part that samples have decided, and the time whose waits for the CPU may have ended up here.
    double shared_ns = 0;
    double exposed_ns = ns;
    if (time.basis.value_or(Basis::kMeasured) != Basis::kMeasured) {
      shared_ns = time.callees_ns ? std::min(ns, static_cast<double>(*time.callees_ns)) + sample_ns
                                  : std::numeric_limits<double>::infinity();
      exposed_ns += static_cast<double>(time.callees_ns.value_or(0));
    }
    // The scheduler takes the CPU away for whole slices, and not evenly from all functions.
    const double off_cpu_ns = exposed_ns * run.off_cpu_share;
    clocked.stall_ns[i] = std::min({run.off_cpu_ns, ns, kLongestStallNs});
    const double asleep_ns = std::max(0.0, ns - MostCpuNs(time, run.sample_ns));
    clocked.ns[i] = ns * (1 - run.off_cpu_share);
    clocked.variance[i] = (shared_ns + off_cpu_ns) * sample_ns + Square(off_cpu_ns / 4) + Square(asleep_ns) +
                          Square(kHiccupNs) + Square(kCalibrationNs * static_cast<double>(time.timed_calls));
  }
  const auto doubt = [](const Work& work) {
    return work.variance[0] + work.variance[1] +
           Square(std::max(work.stall_ns[0], work.stall_ns[1]) / kDeviations);
  };
  return doubt(clocked) < doubt(sampled) ? clocked : sampled;
}

bool NoiseModel::IsWaiting(const BeforeAndAfter<ObservedTime>& times, uint32_t function) const {
  return matching_.functions[function].waits_for_others() || Sleeps(times[0], runs_[0].sample_ns) ||
         Sleeps(times[1], runs_[1].sample_ns);
}

std::optional<NoiseModel::Witness> NoiseModel::AsWitness(uint32_t function) const {
  const MatchedFunction& matched = matching_.functions[function];
  const Work work = WorkOf(matched.self);
  if (work.ns[0] <= 0 || work.ns[1] <= 0 || IsWaiting(matched.self, function)) return std::nullopt;
  const double variance = work.variance[0] / Square(work.ns[0]) + work.variance[1] / Square(work.ns[1]);
  if (variance > Square(kVaguestWitness)) return std::nullopt;
  double ratio = work.ns[1] / work.ns[0];
  const auto counted = [](const std::optional<Calls>& calls) {
    return calls && calls->kind == Calls::Kind::kExact && calls->count > 0;
  };
  if (std::ranges::all_of(matched.calls, counted)) {
    ratio *= static_cast<double>(matched.calls[0]->count) / static_cast<double>(matched.calls[1]->count);
  }
  return Witness{function, std::log(ratio), variance + Square(kRelativeJitter), work.ns[0]};
}

std::optional<NoiseModel::Speed> NoiseModel::SpeedFrom(std::vector<Witness> witnesses) const {
  // Of two functions that disagree, either may be the one that has changed.
  if (witnesses.size() < 2) return std::nullopt;
  // Some witnesses have changed themselves, so the quarter that is furthest from the median is not heard.
  std::ranges::sort(witnesses, {}, &Witness::ratio);
  const double median = witnesses[witnesses.size() / 2].ratio;
  std::ranges::sort(witnesses, {}, [&](const Witness& witness) {
    return Square(witness.ratio - median) / witness.variance;
  });
  witnesses.resize(witnesses.size() - witnesses.size() / 4);

  double weight = 0;
  double mean = 0;
  for (const Witness& witness : witnesses) {
    weight += 1 / witness.variance;
    mean += witness.ratio / witness.variance;
  }
  mean /= weight;
  // Functions do not all feel a busy neighbour alike. What they differ by, beyond their errors, is noise too.
  double scatter = 0;
  for (const Witness& witness : witnesses) {
    scatter += std::max(0.0, Square(witness.ratio - mean) / witness.variance - 1) / weight;
  }
  const auto count = static_cast<double>(witnesses.size());
  return Speed{std::clamp(std::exp(mean), 1 / widest_factor_, widest_factor_),
               1 / weight + scatter * (count + 1) / (count - 1)};
}

void NoiseModel::EstimateSpeeds() {
  std::map<uint32_t, std::vector<uint32_t>> loops;
  for (uint32_t id = 0; id < matching_.functions.size(); ++id) {
    if (const std::optional<uint32_t> loop = matching_.functions[id].loop) loops[*loop].push_back(id);
  }
  double heaviest_ns = 0;
  for (const auto& [loop, functions] : loops) {
    std::vector<Witness> witnesses;
    for (const uint32_t id : functions) {
      if (const std::optional<Witness> witness = AsWitness(id)) witnesses.push_back(*witness);
    }
    std::ranges::sort(witnesses, {}, &Witness::variance);
    witnesses.resize(std::min(witnesses.size(), kMostWitnesses));
    const std::optional<Speed> speed = SpeedFrom(witnesses);
    if (!speed) continue;
    for (const uint32_t id : functions) speeds_[id] = speed;

    double loop_ns = 0;
    for (size_t i = 0; i < witnesses.size(); ++i) {
      std::vector<Witness> others = witnesses;
      others.erase(others.begin() + static_cast<ptrdiff_t>(i));
      speeds_[witnesses[i].function] = SpeedFrom(std::move(others));
      loop_ns += witnesses[i].ns;
    }
    if (loop_ns > heaviest_ns) {
      heaviest_ns = loop_ns;
      machine_factor_ = speed->factor;
    }
  }
}

TimeChange NoiseModel::Judge(const BeforeAndAfter<ObservedTime>& times, uint32_t function) const {
  TimeChange change{.before_ns = times[0].ns, .after_ns = times[1].ns, .basis = BasisOf(times)};
  const auto after_ns = static_cast<double>(change.after_ns);
  // How far drift alone can take `before` from `expected`, on the side where `after` lies.
  const auto drift = [&](double before, double expected, double after) {
    return after > expected ? before * widest_factor_ - expected : expected - before / widest_factor_;
  };
  double excess_ns = 0;
  double noise_ns = 0;
  if (IsWaiting(times, function)) {
    const auto before_ns = static_cast<double>(change.before_ns);
    excess_ns = after_ns - before_ns;
    noise_ns =
        drift(before_ns, before_ns, after_ns) + runs_[0].off_cpu_ns + runs_[1].off_cpu_ns + kWaitJitterNs;
  } else {
    const Work work = WorkOf(times);
    const std::optional<Speed>& speed = speeds_[function];
    const double factor = speed ? speed->factor : machine_factor_.value_or(1);
    const double expected = work.ns[0] * factor;
    const double variance = Square(factor) * work.variance[0] + work.variance[1] +
                            Square(expected) * (Square(kRelativeJitter) + (speed ? speed->variance : 0));
    const double wall_per_work = work.ns[1] > 0 && after_ns > 0 ? after_ns / work.ns[1] : 1;
    excess_ns = wall_per_work * (work.ns[1] - expected);
    const double chance = std::hypot(kDeviations * std::sqrt(variance), work.stall_ns[excess_ns > 0 ? 1 : 0]);
    noise_ns = wall_per_work * (chance + (speed ? 0 : drift(work.ns[0], expected, work.ns[1])));
  }
  change.expected_ns = WholeNs(after_ns - excess_ns);
  change.noise_ns = WholeNs(noise_ns);
  if (std::abs(excess_ns) > noise_ns) {
    change.verdict = excess_ns > 0 ? Verdict::kMore : Verdict::kLess;
  } else {
    change.verdict = change.before_ns == change.after_ns ? Verdict::kSame : Verdict::kNoise;
  }
  return change;
}

}  // namespace flip::analysis
