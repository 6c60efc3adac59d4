#include "runtime/record/sample_recorder.h"

namespace flip::runtime {

void SampleRecorder::BeginThread() {
  sampled_timing_ = nullptr;
  sampled_node_ = CallTree::kRoot;
}

void SampleRecorder::ForgetFigures() {
  for (uint32_t i = 0; i < tallies_.size(); ++i) {
    tallies_[i].samples = 0;
    tallies_[i].weight = {};
    tallies_[i].squares_us2 = 0;
  }
  addresses_.ForgetFigures();
}

Stack SampleRecorder::AddSample(const Stack& real, SampleWeight weight, uint64_t now) {
  labels_.LeaveFinishedTeam(now);
  // The sample belongs to the call that was charged up to now, even if that turns out to be over.
  const uint32_t timing = calls_.current().index;
  const Stack stack = NoteStack(real, now);
  const uint64_t key = PairKey(timing, sampled_node_);
  SampleTally* tally = tallies_.Find(key);
  if (tally == nullptr) tally = tallies_.Add({key, nullptr, timing, sampled_node_, 0, {}, 0});
  if (tally == nullptr) {
    calls_.NoteLostEvent();
  } else {
    ++tally->samples;
    tally->weight.ns += weight.ns;
    tally->weight.cpu_ns += weight.cpu_ns;
    tally->squares_us2 += (weight.ns / 1000) * (weight.ns / 1000);
  }
  addresses_.Add({.frames = stack.frames, .node = sampled_node_, .weight_ns = weight.cpu_ns});
  return stack;
}

Stack SampleRecorder::NoteStack(const Stack& real, uint64_t now) {
  labels_.LeaveFinishedTeam(now);
  const Stack stack = LogicalStack(calls_, calls_.unwinder(), real, StackUse::kSample);
  sampled_node_ = calls_.NotePath(stack, now);
  sampled_timing_ = &calls_.current();
  return stack;
}

NodeIndex SampleRecorder::latest_node() const {
  const Timing& current = calls_.current();
  return sampled_timing_ == &current || current.index == 0 ? sampled_node_ : current.node;
}

}  // namespace flip::runtime
