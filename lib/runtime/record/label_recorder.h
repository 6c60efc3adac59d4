#pragma once

#include <cstdint>
#include <optional>

#include "runtime/record/recorder.h"

namespace flip::runtime {

// Records one thread's timed regions, waits and OpenMP teams, as frames among its calls. It has the
// Recorder's rules.
class LabelRecorder {
 public:
  // The self times that no event has charged in full yet.
  struct OpenTime {
    uint32_t current;
    int64_t current_self_cycles;  // With what has been charged.
    uint32_t idle;
    int64_t idle_cycles;  // Since the end of a worker's team.
  };

  explicit LabelRecorder(Recorder& calls) : calls_(calls) {}

  // A label lasts until it is ended, whichever calls return meanwhile. `caller` and `sp` describe the code
  // that begins or ends it. BeginLabel() returns whether its path had to be searched for.
  bool BeginLabel(FunctionId label, const Registers& caller, uint64_t now);
  void EndLabel(FunctionId label, uintptr_t sp, uint64_t now);
  void EndRegion(const OpenRegion& region, const Registers& caller, uint64_t now);

  // In a timed parallel region every thread's calls start from the opener's exact call path.
  void OpenTeam(const Registers& opener, uint64_t now);
  void CloseTeam(uintptr_t sp, uint64_t now);
  // For a worker, which joins annotations().team, and is idle outside timed calls and teams.
  void BeginIdling(uint64_t now);
  void JoinTeam(uint64_t now);
  void LeaveTeam(uint64_t now);
  // A worker hears nothing of its team's end, so whoever looks at its frames calls this first.
  void LeaveFinishedTeam(uint64_t now);

  [[nodiscard]] OpenTime open_time(uint64_t now) const;

  // A label counts as one of the Recorder's timed calls. These are for what it costs beyond that.
  [[nodiscard]] uint64_t unpaid() const { return unpaid_; }
  void NotePaid() { unpaid_ = 0; }
  void SetExtraEventCycles(uint64_t cycles) { extra_event_cycles_ = cycles; }

 private:
  void CloseCallsOver(uintptr_t sp);
  void PushTeam(const Node* node);
  [[nodiscard]] std::optional<uint64_t> EndOfTeam(uint64_t now) const;

  Recorder& calls_;
  uint64_t unpaid_ = 0;
  uint64_t extra_event_cycles_ = 0;
};

}  // namespace flip::runtime
