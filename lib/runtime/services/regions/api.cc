#include "runtime/services/regions/api.h"

#include "flip/abi.h"
#include "runtime/control/recording_switch.h"
#include "runtime/life/fatal_signals.h"
#include "runtime/life/module_events.h"
#include "runtime/life/profiler.h"
#include "runtime/life/real_functions.h"
#include "runtime/os/clock.h"
#include "runtime/record/recording.h"
#include "runtime/services/live/controls.h"
#include "runtime/services/regions/labels.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

void SwitchRecording(bool starts) {
  if (!LabelsAreStarted() || IsStopped() != starts) return;
  const BlockedSignals blocked;
  const UncountedScope uncounted(current_thread);
  const uint64_t begin_cpu_ns = OwnCpuNs();
  SetStopped(!starts);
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

bool StartIfNeeded() {
  if (!LabelsAreStarted()) StartWithoutSleds();
  return LabelsAreStarted();
}

void StartApi(const Orders& orders) { StartLabels(orders); }

void ResetApiInChild() {
  ResetRecordingSwitchInChild();
  ResetLabelsInChild();
}

// Libraries' constructors may read it before those of libflip.so have run.
FLIP_EXPORT constinit const flip_api flip_api_v1 = {.begin_region = BeginRegion,
                                                    .begin_phase = BeginPhase,
                                                    .end = EndRegion,
                                                    .start = ForProgram<StartRecording>,
                                                    .stop = ForProgram<StopRecording>,
                                                    .snapshot = ForProgram<SaveSnapshot>,
                                                    .recording = &recording,
                                                    .switch_on = SwitchOn,
                                                    .switch_off = SwitchOff,
                                                    .reset = Reset,
                                                    .set_target = SetTarget,
                                                    .set_filter = SetFilter,
                                                    .pin = Pin,
                                                    .estimated_overhead = EstimatedOverhead};

}  // namespace flip::runtime
