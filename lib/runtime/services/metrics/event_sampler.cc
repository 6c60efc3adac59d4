#include "runtime/services/metrics/event_sampler.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/os/clock.h"
#include "runtime/record/logical_stack.h"

namespace flip::runtime {
namespace {

// What the kernel takes for a sample of a software and of a hardware counter. No clock of FLIP's sees it.
constexpr std::array<uint64_t, 2> kTakingNs = {1'000, 5'000};

bool IsFlipsCode(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr ? module->is_flip : InStubs(pc);
}

// The stack has not changed from the innermost timed call's return address on.
uintptr_t UnchangedFrom(const Recorder& recorder) {
  const std::span<const Recorder::Frame> frames = recorder.open_frames();
  const auto call = std::find_if(frames.rbegin(), frames.rend(),
                                 [](const Recorder::Frame& frame) { return !frame.is_label(); });
  return call != frames.rend() ? call->sp : UINTPTR_MAX;
}

}  // namespace

void EventSampler::Begin(const CounterFiles& files) {
  const MetricPlan& plan = *metrics.plan;
  periods_ = {};
  sampled_counters_ = 0;
  if (!files.is_open()) return;
  if (rings_ == nullptr) {
    auto* rings = ReserveArray<Rings>(1);
    if (rings == nullptr || Syscall(SYS_madvise, rings, PageSize(), MADV_WIPEONFORK) < 0) return;
    rings_ = rings;
  }
  for (const MetricPlan::Group& group : plan.groups()) {
    for (uint32_t counter = group.first_counter; counter < group.first_counter + group.counters; ++counter) {
      const uint64_t period = plan.sampling[counter].first_period;
      if (period == 0 || !(*rings_)[group.is_software ? 0 : 1].Attach(files.descriptor(counter))) continue;
      periods_[counter] = SamplingPeriod(period);
      longest_periods_[counter] = std::max(longest_periods_[counter], period);
      ++sampled_counters_;
    }
  }
}

void EventSampler::End() {
  if (rings_ == nullptr) return;
  for (EventRing& ring : *rings_) ring.Unmap();
}

bool EventSampler::has_samples() const {
  return rings_ != nullptr && !std::ranges::all_of(*rings_, &EventRing::empty);
}

uint64_t EventSampler::Place(Recorder& recorder, const CounterFiles& files) {
  const BlockedSignals blocked;
  uint64_t taking_ns = 0;
  for (size_t kind = 0; kind < rings_->size(); ++kind) {
    EventSample sample;
    // This work makes samples too, so there is a bound.
    for (uint32_t i = 0; i < 2 * EventRing::kCapacity && (*rings_)[kind].Take(sample, copy_); ++i) {
      taking_ns += kTakingNs[kind];
      const uint32_t counter = files.CounterWithId(sample.counter_id);
      if (counter < periods_.size() && !IsFlipsCode(sample.registers.pc)) Tally(recorder, counter, sample);
    }
  }
  return taking_ns;
}

void EventSampler::Tally(Recorder& recorder, uint32_t counter, const EventSample& sample) {
  const Stack real = recorder.unwinder().Walk({.registers = sample.registers,
                                               .own_stack = recorder.stack(),
                                               .copy = {sample.stack, UnchangedFrom(recorder)}});
  const Stack path = LogicalStack(recorder, recorder.unwinder(), real, StackUse::kSample);
  const Node* found = path.frames.empty() ? nullptr : recorder.NodeOf(path);
  const uint32_t timing = recorder.current().index;
  const NodeIndex node = found != nullptr ? found->index : recorder.current().node;

  const uint64_t key = PairKey(timing, node);
  EventTally* tally = tallies_.Find(key, [&](const EventTally& known) { return known.counter == counter; });
  if (tally == nullptr) tally = tallies_.Add({key, nullptr, timing, node, counter, 0, 0});
  if (tally == nullptr) return;
  const uint64_t weight = periods_[counter].period();
  const uint64_t units = weight / SquaresUnit(counter);
  tally->weight += weight;
  tally->squares += units * units;
}

void EventSampler::Skip() {
  if (rings_ == nullptr) return;
  for (EventRing& ring : *rings_) ring.Clear();
}

void EventSampler::ForgetFigures() {
  for (uint32_t i = 0; i < tallies_.size(); ++i) tallies_[i].weight = tallies_[i].squares = 0;
}

void EventSampler::FollowRates(const CounterFiles& files, const Reading& reading, uint64_t cpu_ns) {
  constexpr uint64_t kFirstSamples = 200;
  if (sampled_counters_ == 0) return;
  const MetricPlan& plan = *metrics.plan;
  const uint64_t so_far = (kFirstSamples + cpu_ns / metrics.cpu_ns_per_event_sample) / sampled_counters_;
  const uint64_t per_tick = std::max<uint64_t>(EventRing::kCapacity / (sampled_counters_ + 1), 1);
  for (const MetricPlan::Group& group : plan.groups()) {
    for (uint32_t i = 0; i < group.counters; ++i) {
      const uint32_t counter = group.first_counter + i;
      SamplingPeriod& pace = periods_[counter];
      if (pace.period() == 0 ||
          !pace.Follow(reading[group.first_word + MetricPlan::kFirstCountWord + i],
                       {so_far, per_tick, plan.sampling[counter].least_period}, Scatter(Cycles()))) {
        continue;
      }
      longest_periods_[counter] = std::max(longest_periods_[counter], pace.period());
      files.SetPeriod(group, counter, pace.period());
    }
  }
}

}  // namespace flip::runtime
