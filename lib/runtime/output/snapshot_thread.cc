#include "runtime/output/snapshot_thread.h"

#include <algorithm>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"
#include "runtime/os/valgrind.h"
#include "runtime/os/wait_until.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kStackBytes = size_t{256} << 10;
constexpr uint64_t kFirstSnapshotNs = 1'000'000'000;
constexpr uint64_t kNever = UINT64_MAX;

// Snapshots take at most this share of the target, after a first allowance, and so do looks at threads. The
// history takes a fifth as much.
constexpr double kShareOfTarget = 0.1;
constexpr double kShareWithoutTarget = 0.003;
constexpr double kFreeWritingNs = 5e6;

// Waking costs more than most work does, so what is not urgent waits this long for the next look.
constexpr uint64_t kSlackNs = 200'000'000;
constexpr uint64_t kRetryNs = 500'000;
// Other processes can write to the doorbell, so one ring may be lost.
constexpr uint64_t kRingAgainNs = 100'000'000;

}  // namespace

SnapshotThread::SnapshotThread(Snapshot& snapshot, Controller& controller, std::optional<double> interval_s)
    : snapshot_(snapshot),
      interval_ns_(static_cast<uint64_t>(interval_s.value_or(0) * 1e9)),
      pacer_(controller),
      thread_("flip", kStackBytes, *this, snapshot.kept_file()) {}

void SnapshotThread::Start() {
  pid_ = ProcessId();
  start_ns_ = MonotonicNs();
  due_ns_ = interval_ns_ > 0 ? start_ns_ + std::min(interval_ns_, kFirstSnapshotNs) : kNever;
  has_ended_ = false;
  request_mutex_.ResetInChild();
  occasion_ = {};
  requested_ = served_ = 0;
  thread_.ForgetInChild();
  snapshot_.kept_file().Close();  // The parent's.
  StartThread();
}

void SnapshotThread::StartThread() {
  const std::lock_guard lock(request_mutex_);
  if (thread_.is_running()) return;
  doorbell_ = &own_doorbell_;
  if (IsUnderValgrind()) return;  // It knows no thread with descriptors of its own.
  if (const long result = thread_.Start(); result < 0)
    Warn({"cannot start a thread for snapshots, so only the last one is written", WhyNoThread(result)});
}

void SnapshotThread::EndThread() {
  const auto keep_file = [&] {
    if (!has_ended_ && !snapshot_.kept_file().is_open()) Request({.keeps_file = true});
  };
  keep_file();
  {
    const std::lock_guard lock(request_mutex_);
    if (!thread_.is_running()) return;
    thread_.End();
  }
  keep_file();  // Again, if it could not be handed over.
}

void SnapshotThread::WarnIfChildrenCannotWrite() const {
  if (!InOwnProcess() || !snapshot_.IsShutOut()) return;
  WarnLater({"a child process has no profile, since the program may no longer create files in ",
             snapshot_.directory().path(),
             "; if it changes its user, create that directory for that user beforehand"});
}

void SnapshotThread::CopyNewModules() {
  snapshot_.copies().AddNewModules();
  if (thread_.is_running() && snapshot_.copies().has_work()) Wake();
}

void SnapshotThread::EndSampleEvents() {
  pacer_.ForbidEvents();
  const auto has_ended = [&] {
    if (!thread_.is_running() || !pacer_.has_events()) return true;
    HurryPacer();
    return false;
  };
  if (!has_ended()) WaitUntil(has_ended, kLongestWaitNs);
}

void SnapshotThread::Save(Occasion occasion) {
  if (!InOwnProcess()) return;
  occasion.waiting_tid = ThreadId();
  Request(occasion);
  PrintNewWarnings();
  if (occasion.is_last) PrintProvisionalWarnings();
}

void SnapshotThread::Request(const Occasion& occasion) {
  const BlockedSignals blocked;
  const UncountedScope uncounted(current_thread);
  const std::lock_guard lock(request_mutex_);
  if (!thread_.is_running()) {
    const KeptProgramState kept;
    snapshot_.kept_file().ForgetIfLost();
    return Write(occasion);
  }
  occasion_ = occasion;
  const uint32_t request = ++requested_;
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
  for (uint32_t served = served_; served != request && MonotonicNs() < deadline_ns; served = served_) {
    Wake();
    WaitWhileEqual(served_, served, kRingAgainNs);
  }
}

void SnapshotThread::Write(const Occasion& occasion) {
  snapshot_.Write(occasion);
  has_ended_ = occasion.is_last;
}

void SnapshotThread::Wake() {
  std::atomic<uint32_t>& doorbell = *doorbell_;
  ++doorbell;
  WakeAll(doorbell, Reach::kAllProcesses);
}

void SnapshotThread::Run() {
  if (std::atomic<uint32_t>* shared = AskServices<&Service::open_doorbell>()) doorbell_ = shared;
  std::atomic<uint32_t>& doorbell = *doorbell_;
  Watcher& watcher = snapshot_.watcher();
  Watcher::BePunctual();

  pacer_.Start();
  for (;;) {
    const uint32_t rings = doorbell;
    const uint32_t request = requested_;
    const uint64_t now_ns = MonotonicNs();
    const uint64_t history_ns = std::max(snapshot_.history_due_ns(), PaidAtNs(5 * snapshot_.history_ns()));
    const uint64_t pacing_ns = pacer_.due_ns();
    const uint64_t look_ns = watcher.DueNs(snapshot_.is_paused());
    if (request != served_) {
      if (occasion_.is_last) pacer_.Stop();
      Write(Occasion(occasion_));
      served_ = request;
      WakeAll(served_);
    } else if (has_ended_) {
      if (thread_.is_ending()) return;
      WaitWhileEqual(doorbell, rings, 0, Reach::kAllProcesses);
    } else if (now_ns >= history_ns) {
      snapshot_.ExtendHistory();
    } else if (now_ns >= due_ns_) {
      ReclaimTickSignal();
      snapshot_.Write({});
      due_ns_ = std::max(MonotonicNs() + interval_ns_, PaidAtNs(snapshot_.writing_ns()));
    } else if (thread_.is_ending()) {
      return pacer_.Stop();
    } else if (now_ns >= pacing_ns) {
      snapshot_.ChargeServing(pacer_.Visit());
    } else if (now_ns >= look_ns) {
      watcher.Look(Share(), snapshot_.is_paused());
    } else if (const Turn turn = AskServices<&Service::take_turn>(); turn != Turn::kWorked) {
      if (snapshot_.copies().has_work()) {
        snapshot_.CopyNextPart();
        continue;
      }
      const uint64_t sleep_ns =
          turn == Turn::kBlocked
              ? kRetryNs
              : std::min({due_ns_, history_ns + kSlackNs, pacing_ns + kSlackNs, look_ns}) - now_ns;
      watcher.BeforeSleep();
      WaitWhileEqual(doorbell, rings, sleep_ns, Reach::kAllProcesses);
      watcher.AfterSleep(sleep_ns);
    }
  }
}

double SnapshotThread::Share() const {
  const double target = snapshot_.target().value_or(0);
  return target > 0 ? target * kShareOfTarget : kShareWithoutTarget;
}

uint64_t SnapshotThread::PaidAtNs(uint64_t cost_ns) const {
  const double unpaid_ns = std::max(static_cast<double>(cost_ns) - kFreeWritingNs, 0.0);
  return start_ns_ + static_cast<uint64_t>(unpaid_ns / Share());
}

}  // namespace flip::runtime
