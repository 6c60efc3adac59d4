#include "runtime/record/pauses.h"

#include <algorithm>
#include <new>

#include "runtime/record/recording.h"

namespace flip::runtime {
namespace {

struct Tally {
  int64_t kept;      // Up to the latest stop.
  int64_t at_start;  // The whole figure at the latest start.

  void NoteSwitch(bool starts, int64_t whole) {
    // The test keeps the pages of functions that never ran untouched.
    if (whole == at_start) return;
    if (!starts) kept += whole - at_start;
    at_start = whole;
  }
};

struct TimingTallies {
  uint64_t hash;
  TimingTallies* next;
  Tally calls;
  Tally self_ticks;
};

int64_t Recorded(const Tally* tally, int64_t whole) {
  const int64_t kept = tally != nullptr ? tally->kept : 0;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!IsRecording()) return kept;
  return kept + whole - (tally != nullptr ? tally->at_start : 0);
}

}  // namespace

class Pauses {
 public:
  static Pauses* New() {
    void* memory = ReservePages(sizeof(Pauses) + FunctionCapacity() * sizeof(Tally));
    return memory != nullptr ? new (memory) Pauses : nullptr;
  }

  Tally& OfFunction(FunctionId function) { return reinterpret_cast<Tally*>(this + 1)[function]; }
  TimingTallies* OfTiming(uint32_t timing) { return timing < timings_.size() ? &timings_[timing] : nullptr; }
  TimingTallies* AddTiming() { return timings_.Add({timings_.size(), nullptr, {}, {}}); }

 private:
  Table<TimingTallies> timings_;
};

RecordedFigures::RecordedFigures(const Recorder& recorder, const uint64_t* calls, std::optional<uint64_t> now)
    : recorder_(recorder), calls_(calls) {
  if (now) open_ = recorder.open_time(*now);
}

uint64_t RecordedFigures::Calls(FunctionId function) const {
  const auto whole = static_cast<int64_t>(calls_[function]);
  if (whole == 0) return 0;
  Pauses* pauses = recorder_.annotations().pauses;
  return std::max<int64_t>(Recorded(pauses != nullptr ? &pauses->OfFunction(function) : nullptr, whole), 0);
}

uint64_t RecordedFigures::TimedCalls(uint32_t timing) const {
  Pauses* pauses = recorder_.annotations().pauses;
  const TimingTallies* tallies = pauses != nullptr ? pauses->OfTiming(timing) : nullptr;
  const auto whole = static_cast<int64_t>(recorder_.timings()[timing].calls);
  return std::max<int64_t>(Recorded(tallies != nullptr ? &tallies->calls : nullptr, whole), 0);
}

int64_t RecordedFigures::SelfTicks(uint32_t timing) const {
  Pauses* pauses = recorder_.annotations().pauses;
  const TimingTallies* tallies = pauses != nullptr ? pauses->OfTiming(timing) : nullptr;
  return Recorded(tallies != nullptr ? &tallies->self_ticks : nullptr, AllSelfTicks(timing));
}

bool RecordedFigures::NoteSwitch(bool starts) const {
  std::atomic<Pauses*>& known = recorder_.annotations().pauses;
  if (known == nullptr) known = Pauses::New();
  Pauses* pauses = known;
  if (pauses == nullptr) return false;

  const size_t functions = Functions().size();
  for (FunctionId id = 0; id < functions; ++id) {
    if (calls_[id] != 0) pauses->OfFunction(id).NoteSwitch(starts, static_cast<int64_t>(calls_[id]));
  }
  const uint32_t timings = recorder_.timings().size();
  for (uint32_t i = 0; i < timings; ++i) {
    TimingTallies* tallies = pauses->OfTiming(i);
    if (tallies == nullptr && (tallies = pauses->AddTiming()) == nullptr) return false;
    tallies->calls.NoteSwitch(starts, static_cast<int64_t>(recorder_.timings()[i].calls));
    tallies->self_ticks.NoteSwitch(starts, AllSelfTicks(i));
  }
  return true;
}

int64_t RecordedFigures::AllSelfTicks(uint32_t timing) const {
  const int64_t charged = recorder_.timings()[timing].self_ticks;
  if (!open_) return charged;
  return (timing == open_->current ? open_->current_self_ticks : charged) +
         (timing == open_->idle ? open_->idle_ticks : 0);
}

}  // namespace flip::runtime
