#pragma once

#include <cstdint>

#include "runtime/record/address_recorder.h"
#include "runtime/record/label_recorder.h"
#include "runtime/record/recorder.h"

namespace flip::runtime {

// The time that samples stand for.
struct SampleWeight {
  uint64_t ns;  // With waits for a core.
  uint64_t cpu_ns;
};

// The samples that found the thread at `node` while `timing` was its innermost timed call.
struct SampleTally {
  uint64_t hash;
  SampleTally* next;
  uint32_t timing;
  NodeIndex node;
  uint64_t samples;
  SampleWeight weight;
  uint64_t squares_us2;  // Of their weights.
};

// Tallies one thread's samples, at the nodes of its Recorder's tree. It has the Recorder's rules.
class SampleRecorder {
 public:
  SampleRecorder(Recorder& calls, LabelRecorder& labels) : calls_(calls), labels_(labels) {}

  void BeginThread();
  // Keeps only the paths.
  void ForgetFigures();

  // These return the call path that they have made of the real stack; see LogicalStack().
  Stack AddSample(const Stack& real, SampleWeight weight, uint64_t now);
  // Like a sample that stands for no time.
  Stack NoteStack(const Stack& real, uint64_t now);

  [[nodiscard]] const Table<SampleTally>& tallies() const { return tallies_; }
  [[nodiscard]] AddressRecorder& addresses() { return addresses_; }
  // Where the latest event or sample found the thread.
  [[nodiscard]] NodeIndex latest_node() const;

 private:
  Recorder& calls_;
  LabelRecorder& labels_;
  NodeIndex sampled_node_ = CallTree::kRoot;
  const Timing* sampled_timing_ = nullptr;
  Table<SampleTally> tallies_;
  AddressRecorder addresses_;
};

}  // namespace flip::runtime
