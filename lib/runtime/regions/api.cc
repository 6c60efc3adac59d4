#include "runtime/regions/api.h"

#include <mutex>

#include "flip/abi.h"
#include "runtime/life/fatal_signals.h"
#include "runtime/life/module_events.h"
#include "runtime/life/profiler.h"
#include "runtime/life/real_functions.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/pauses.h"
#include "runtime/record/recording.h"
#include "runtime/regions/labels.h"
#include "runtime/regions/regions.h"

namespace flip::runtime {
namespace {

constinit Mutex switch_mutex;
constinit std::atomic<uint32_t> switches = 0;

void SwitchRecording(bool starts) {
  if (!LabelsAreStarted() || IsRecording() == starts) return;
  const BlockedSignals blocked;
  const UncountedScope uncounted(current_thread);
  const std::lock_guard lock(switch_mutex);
  if (IsRecording() == starts) return;
  ++switches;
  if (!starts) recording = 0;
  const uint64_t begin_cpu_ns = OwnCpuNs();
  if (IsCountingMetrics()) PauseMetrics(!starts);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    thread->counters.FollowPause();
    const std::optional<uint64_t> now = thread->RunningCpuNs() ? std::optional(Ticks()) : std::nullopt;
    if (!RecordedFigures(thread->recorder, thread->calls(), now).NoteSwitch(starts))
      WarnLater({"no memory to stop or start recording, so some figures are wrong; raise `ulimit -v`"});
  }
  if (starts) recording = 1;
  if (current_thread != nullptr) current_thread->spending.control_ns += OwnCpuNs() - begin_cpu_ns;
}

template <void (&kAction)()>
void ForProgram() {
  if (StartIfNeeded()) kAction();
}

}  // namespace

void StartRecording() { SwitchRecording(true); }
void StopRecording() { SwitchRecording(false); }

void SaveSnapshot() {
  if (!LabelsAreStarted()) return;
  WaitIfDying();
  Profiler::Get()->snapshots().Save({});
}

uint32_t RecordingSwitches() { return switches.load(std::memory_order_relaxed); }

bool StartIfNeeded() {
  if (!LabelsAreStarted()) StartWithoutSleds();
  return LabelsAreStarted();
}

void StartApi(Tier initial_tier) {
  KeepRegionsAcrossFork();
  StartLabels(initial_tier);
}

void ResetApiInChild() {
  switch_mutex.ResetInChild();
  ResetLabelsInChild();
}

// Libraries' constructors may read it before those of libflip.so have run.
FLIP_EXPORT constinit const flip_api flip_api_v1 = {.begin_region = BeginRegion,
                                                    .begin_phase = BeginPhase,
                                                    .end = EndRegion,
                                                    .start = ForProgram<StartRecording>,
                                                    .stop = ForProgram<StopRecording>,
                                                    .snapshot = ForProgram<SaveSnapshot>,
                                                    .recording = &recording};

}  // namespace flip::runtime
