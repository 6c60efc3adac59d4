#include "runtime/control/recording_switch.h"

#include <algorithm>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/record/recording.h"
#include "runtime/record/threads/thread_figures.h"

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
constinit std::atomic<bool> is_paused = false;
constinit std::atomic<bool> is_stopped = false;
constinit std::atomic<uint32_t> switches = 0;
constinit Stopwatch time_paused;
constinit Stopwatch time_stopped;

void FollowSwitches() {
  const uint64_t now_ns = MonotonicNs();
  time_paused.Run(is_paused, now_ns);
  time_stopped.Run(is_stopped && !is_paused, now_ns);
  const bool starts = !is_paused && !is_stopped;
  if (IsRecording() == starts) return;
  ++switches;
  if (!starts) recording = 0;
  TellServices<&Service::switch_recording>(starts);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    const std::optional<uint64_t> now = thread->RunningCpuNs() ? std::optional(Cycles()) : std::nullopt;
    if (!ThreadFigures(*thread, now).NoteSwitch(starts))
      WarnLater({"no memory to stop or start recording, so some figures are wrong; raise `ulimit -v`"});
  }
  if (starts) recording = 1;
}

}  // namespace

void SetPaused(bool paused) {
  const std::lock_guard lock(mutex);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    const uint64_t cpu_ns = thread->RunningCpuNs().value_or(thread->last_cpu_ns);
    const uint64_t unpaused_ns = UnpausedCpuNs(*thread, cpu_ns);
    thread->control.cpu_before_pause_ns = unpaused_ns;
    thread->control.cpu_while_paused_ns = cpu_ns - std::min(cpu_ns, unpaused_ns);
  }
  is_paused = paused;
  FollowSwitches();
}

void SetStopped(bool stopped) {
  const std::lock_guard lock(mutex);
  is_stopped = stopped;
  FollowSwitches();
}

bool IsStopped() { return is_stopped; }

void BeginPaused() {
  is_paused = true;
  recording = 0;
  time_paused.Run(true, MonotonicNs());
  TellServices<&Service::switch_recording>(false);
}

void ResetRecordingSwitchInChild() {
  mutex.ResetInChild();
  Tallies::are_resetting = false;
  const uint64_t now_ns = MonotonicNs();
  time_paused.Restart(now_ns);
  time_stopped.Restart(now_ns);
}

uint32_t RecordingSwitches() { return switches.load(std::memory_order_relaxed); }

void BeginReset() {
  mutex.lock();
  ++switches;
  Tallies::are_resetting = true;
  TellServices<&Service::reset>();
}

void EndReset() {
  Tallies::are_resetting = false;
  mutex.unlock();
}

uint64_t TimePausedNs() { return time_paused.Read(MonotonicNs()); }
uint64_t TimeStoppedNs() { return time_stopped.Read(MonotonicNs()); }

// Start-up counts as not paused, even in a run that begins paused.
uint64_t UnpausedCpuNs(const ThreadState& thread, uint64_t cpu_ns) {
  const ControlState& control = thread.control;
  const uint64_t least_ns =
      std::max(control.cpu_before_pause_ns, std::min(thread.spending.loading_ns, cpu_ns));
  return is_paused ? least_ns : std::max(least_ns, cpu_ns - std::min(cpu_ns, control.cpu_while_paused_ns));
}

}  // namespace flip::runtime
