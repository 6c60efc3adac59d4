#include "runtime/control/recording_switch.h"

#include <algorithm>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/pauses.h"
#include "runtime/record/recording.h"

namespace flip::runtime {
namespace {

// One word, so that it can be read without the mutex.
class Stopwatch {
 public:
  void Run(bool runs, uint64_t now_ns) { Set(runs, Read(now_ns), now_ns); }
  void Restart(uint64_t now_ns) { Set(word_ % 2 != 0, 0, now_ns); }

  [[nodiscard]] uint64_t Read(uint64_t now_ns) const {
    const uint64_t word = word_;
    return word % 2 != 0 ? now_ns - std::min(now_ns, word / 2) : word / 2;
  }

 private:
  void Set(bool runs, uint64_t ns, uint64_t now_ns) { word_ = runs ? 2 * (now_ns - ns) + 1 : 2 * ns; }

  std::atomic<uint64_t> word_ = 0;  // The time so far or, if the lowest bit is set, when that was 0.
};

constinit Mutex mutex;
constinit std::atomic<bool> is_off = false;
constinit std::atomic<bool> is_stopped = false;
constinit std::atomic<uint32_t> switches = 0;
constinit Stopwatch time_off;
constinit Stopwatch time_stopped;

// On the snapshot thread this cannot reach the counters' descriptors, so each thread follows at its next
// tick.
void PauseCounters(bool pauses) {
  if (!IsCountingMetrics()) return;
  PauseMetrics(pauses);
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next)
    thread->counters.FollowPause();
}

void FollowSwitches() {
  const uint64_t now_ns = MonotonicNs();
  time_off.Run(is_off, now_ns);
  time_stopped.Run(is_stopped && !is_off, now_ns);
  const bool starts = !is_off && !is_stopped;
  if (IsRecording() == starts) return;
  ++switches;
  if (!starts) recording = 0;
  PauseCounters(!starts);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    const std::optional<uint64_t> now = thread->RunningCpuNs() ? std::optional(Ticks()) : std::nullopt;
    if (!RecordedFigures(thread->recorder, thread->calls(), now).NoteSwitch(starts))
      WarnLater({"no memory to stop or start recording, so some figures are wrong; raise `ulimit -v`"});
  }
  if (starts) recording = 1;
}

}  // namespace

void SetSwitchedOff(bool off) {
  const std::lock_guard lock(mutex);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    const uint64_t cpu_ns = thread->RunningCpuNs().value_or(thread->last_cpu_ns);
    const uint64_t while_on_ns = CpuWhileOnNs(*thread, cpu_ns);
    thread->control.cpu_before_off_ns = while_on_ns;
    thread->control.cpu_while_off_ns = cpu_ns - std::min(cpu_ns, while_on_ns);
  }
  is_off = off;
  FollowSwitches();
}

void SetStopped(bool stopped) {
  const std::lock_guard lock(mutex);
  is_stopped = stopped;
  FollowSwitches();
}

bool IsStopped() { return is_stopped; }

void BeginSwitchedOff() {
  is_off = true;
  recording = 0;
  time_off.Run(true, MonotonicNs());
  PauseCounters(true);
}

void ResetRecordingSwitchInChild() {
  mutex.ResetInChild();
  const uint64_t now_ns = MonotonicNs();
  time_off.Restart(now_ns);
  time_stopped.Restart(now_ns);
}

uint32_t RecordingSwitches() { return switches.load(std::memory_order_relaxed); }
void NoteReset() { ++switches; }

uint64_t TimeSwitchedOffNs() { return time_off.Read(MonotonicNs()); }
uint64_t TimeStoppedNs() { return time_stopped.Read(MonotonicNs()); }

// Start-up belongs to the time switched on, even in a run that begins paused.
uint64_t CpuWhileOnNs(const ThreadState& thread, uint64_t cpu_ns) {
  const ControlState& control = thread.control;
  const uint64_t least_ns = std::max(control.cpu_before_off_ns, std::min(thread.spending.loading_ns, cpu_ns));
  return is_off ? least_ns : std::max(least_ns, cpu_ns - std::min(cpu_ns, control.cpu_while_off_ns));
}

}  // namespace flip::runtime
