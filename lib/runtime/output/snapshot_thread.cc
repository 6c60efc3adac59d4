#include "runtime/output/snapshot_thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/tick_signal.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kStackBytes = size_t{256} << 10;
constexpr uint64_t kFirstSnapshotNs = 1'000'000'000;

// Snapshots take at most this share of the target, after a first allowance.
constexpr double kShareOfTarget = 0.1;
constexpr double kShareWithoutTarget = 0.003;
constexpr double kFreeWritingNs = 5e6;

// They are copies of the program's, and would keep its pipes open.
void CloseInheritedDescriptors() {
  if (Syscall(SYS_close_range, 0, ~0U, 0) == 0) return;
  rlimit limit{};
  Syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  for (rlim_t descriptor = 0; descriptor < limit.rlim_cur; ++descriptor) Syscall(SYS_close, descriptor);
}

}  // namespace

SnapshotThread::SnapshotThread(Snapshot& snapshot, std::optional<double> interval_s,
                               std::optional<double> target)
    : snapshot_(snapshot),
      interval_ns_(static_cast<uint64_t>(interval_s.value_or(0) * 1e9)),
      time_share_(target.value_or(0) > 0 ? target.value_or(0) * kShareOfTarget : kShareWithoutTarget),
      stack_(ReservePages(kStackBytes)) {}

void SnapshotThread::Start() {
  pid_ = ProcessId();
  start_ns_ = MonotonicNs();
  request_mutex_.ResetInChild();
  occasion_ = {};
  requested_ = served_ = 0;
  holds_descriptors_ = 1;
  constexpr int kFlags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  running_ = stack_ != nullptr && clone(Run, static_cast<char*>(stack_) + kStackBytes, kFlags, this) > 0;
  // Until then the program's close() would not release a lock, a port or a pipe.
  while (running_ && holds_descriptors_ != 0) WaitWhileEqual(holds_descriptors_, 1);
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
  WakeAll(requested_);
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
  for (uint32_t served = served_; served != request && MonotonicNs() < deadline_ns; served = served_) {
    WaitWhileEqual(served_, served, kLongestWaitNs);
  }
}

int SnapshotThread::Run(void* self) {
  auto& thread = *static_cast<SnapshotThread*>(self);
  CloseInheritedDescriptors();
  thread.holds_descriptors_ = 0;
  WakeAll(thread.holds_descriptors_);
  ExchangeFloatState(kDefaultFloatState);
  Syscall(SYS_chdir, "/");  // It has its own, and should keep no file system busy.
  Syscall(SYS_prctl, PR_SET_NAME, "flip");
  thread.Serve();
  return 0;
}

void SnapshotThread::Serve() {
  uint64_t next_ns = start_ns_ + std::min(interval_ns_, kFirstSnapshotNs);
  bool periodic = interval_ns_ > 0;
  for (;;) {
    const uint32_t request = requested_;
    const uint64_t now_ns = MonotonicNs();
    if (request != served_) {
      const Occasion occasion = occasion_;
      snapshot_.Write(occasion);
      periodic = interval_ns_ > 0 && !occasion.is_last;
      served_ = request;
      WakeAll(served_);
    } else if (periodic && now_ns >= next_ns) {
      ReclaimTickSignal();
      snapshot_.Write({});
      next_ns = NextSnapshotNs(now_ns);
    } else {
      WaitWhileEqual(requested_, request, periodic ? next_ns - now_ns : 0);
    }
  }
}

uint64_t SnapshotThread::NextSnapshotNs(uint64_t now_ns) const {
  const double unpaid_ns = std::max(static_cast<double>(snapshot_.writing_ns()) - kFreeWritingNs, 0.0);
  return std::max(now_ns + interval_ns_, start_ns_ + static_cast<uint64_t>(unpaid_ns / time_share_));
}

}  // namespace flip::runtime
