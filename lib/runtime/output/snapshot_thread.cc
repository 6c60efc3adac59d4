#include "runtime/output/snapshot_thread.h"

#include <algorithm>
#include <mutex>

#include "runtime/os/bare_thread.h"
#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"
#include "runtime/os/valgrind.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kStackBytes = size_t{256} << 10;
constexpr uint64_t kFirstSnapshotNs = 1'000'000'000;
constexpr uint64_t kNever = UINT64_MAX;

// Snapshots take at most this share of the target, after a first allowance. The history takes a fifth as
// much.
constexpr double kShareOfTarget = 0.1;
constexpr double kShareWithoutTarget = 0.003;
constexpr double kFreeWritingNs = 5e6;

constexpr uint64_t kRetryNs = 500'000;
// Other processes can write to the doorbell, so one ring may be lost.
constexpr uint64_t kRingAgainNs = 100'000'000;

}  // namespace

SnapshotThread::SnapshotThread(Snapshot& snapshot, std::optional<double> interval_s, SideJob& side_job)
    : snapshot_(snapshot),
      side_job_(side_job),
      interval_ns_(static_cast<uint64_t>(interval_s.value_or(0) * 1e9)),
      stack_(ReservePages(kStackBytes)) {}

void SnapshotThread::Start() {
  pid_ = ProcessId();
  start_ns_ = MonotonicNs();
  request_mutex_.ResetInChild();
  occasion_ = {};
  requested_ = served_ = 0;
  doorbell_ = &own_doorbell_;
  if (IsUnderValgrind()) return;  // It knows no thread with descriptors of its own.
  running_ = StartBareThread(
      stack_, kStackBytes, "flip", [](void* self) { static_cast<SnapshotThread*>(self)->Serve(); }, this);
  if (!running_)
    Warn({"cannot start a thread for snapshots, so only the last one is written; raise `ulimit -u`"});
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
  if (!running_) {
    const FloatState programs = ExchangeFloatState(kDefaultFloatState);
    snapshot_.Write(occasion);
    ExchangeFloatState(programs);
    return;
  }
  occasion_ = occasion;
  const uint32_t request = ++requested_;
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
  for (uint32_t served = served_; served != request && MonotonicNs() < deadline_ns; served = served_) {
    std::atomic<uint32_t>& doorbell = *doorbell_;
    ++doorbell;
    WakeAll(doorbell, Reach::kAllProcesses);
    WaitWhileEqual(served_, served, kRingAgainNs);
  }
}

void SnapshotThread::Serve() {
  std::atomic<uint32_t>* shared_doorbell = side_job_.Open();
  if (shared_doorbell != nullptr) doorbell_ = shared_doorbell;
  std::atomic<uint32_t>& doorbell = *doorbell_;

  uint64_t snapshot_ns = interval_ns_ > 0 ? start_ns_ + std::min(interval_ns_, kFirstSnapshotNs) : kNever;
  bool has_ended = false;  // Nothing may replace the last snapshot.
  for (;;) {
    const uint32_t rings = doorbell;
    const uint32_t request = requested_;
    const uint64_t now_ns = MonotonicNs();
    const uint64_t history_ns = std::max(snapshot_.history_due_ns(), PaidAtNs(5 * snapshot_.history_ns()));
    if (request != served_) {
      const Occasion occasion = occasion_;
      snapshot_.Write(occasion);
      has_ended = occasion.is_last;
      served_ = request;
      WakeAll(served_);
    } else if (has_ended) {
      WaitWhileEqual(doorbell, rings, 0, Reach::kAllProcesses);
    } else if (now_ns >= history_ns) {
      snapshot_.ExtendHistory();
    } else if (now_ns >= snapshot_ns) {
      ReclaimTickSignal();
      snapshot_.Write({});
      snapshot_ns = std::max(MonotonicNs() + interval_ns_, PaidAtNs(snapshot_.writing_ns()));
    } else if (const SideJob::Turn turn =
                   shared_doorbell != nullptr ? side_job_.TakeTurn() : SideJob::Turn::kIdle;
               turn != SideJob::Turn::kWorked) {
      const uint64_t sleep_ns =
          turn == SideJob::Turn::kBlocked ? kRetryNs : std::min(snapshot_ns, history_ns) - now_ns;
      WaitWhileEqual(doorbell, rings, sleep_ns, Reach::kAllProcesses);
    }
  }
}

uint64_t SnapshotThread::PaidAtNs(uint64_t cost_ns) const {
  const double target = snapshot_.target().value_or(0);
  const double share = target > 0 ? target * kShareOfTarget : kShareWithoutTarget;
  const double unpaid_ns = std::max(static_cast<double>(cost_ns) - kFreeWritingNs, 0.0);
  return start_ns_ + static_cast<uint64_t>(unpaid_ns / share);
}

}  // namespace flip::runtime
