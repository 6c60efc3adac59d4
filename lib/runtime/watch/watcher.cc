#include "runtime/watch/watcher.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <new>
#include <utility>

#include "runtime/control/recording_switch.h"

namespace flip::runtime {
namespace {

// Rounds get rarer as a run goes on, like samples.
constexpr double kRoundsSoFar = 256;
constexpr double kShortestPauseNs = 2e6;
constexpr double kLongestUsualPauseNs = 16e6;
// Even if no thread is due, there may be a new one.
constexpr double kLongestPauseNs = 200e6;
constexpr double kPauseWhilePausedNs = 10e9;

constexpr double kFirstCreditNs = 1e6;
constexpr double kMostCreditNs = 5e6;
// Like its start, the first look at a thread has a fixed cost.
constexpr double kCreditPerThreadNs = 100e3;
// While the process wants no core, looks hold up nothing.
constexpr double kWorthOfIdleTime = 3;

constexpr uint32_t kStirChecksPerRound = 16;

constexpr double kLeastSuspensionNs = 2e6;

long OwnSleeps() {
  rusage usage{};
  Syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

uint64_t HashOf(const ThreadState& thread) { return Scatter(reinterpret_cast<uintptr_t>(&thread)); }

}  // namespace

void Watcher::Begin() {
  random_ = Cycles();
  credit_ns_ = kFirstCreditNs;
  BeginRound();
  begin_ns_ = earned_until_ns_ = now_.ns;
  for (uint32_t i = 0; i < entries_.size(); ++i) entries_[i].watch->ForgetPast(now_);
  has_begun_ = true;
}

void Watcher::BePunctual() {
  // Other timers that end within the slack would take this one along.
  Syscall(SYS_prctl, PR_SET_TIMERSLACK, 1);
  // Filters often punish calls that ask for resources.
  if (Syscall(SYS_prctl, PR_GET_SECCOMP) > 0) return;
  // The kernel's sched_attr. From Linux 6.12 on, a thread that asks for short time slices gets them first.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  constexpr uint64_t kShortestSliceNs = 100'000;
  if (Syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.slice_ns = kShortestSliceNs;
  Syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Watcher::Entry* Watcher::Find(const ThreadState& thread) const {
  return entries_.Find(HashOf(thread), [&](const Entry& entry) { return entry.thread == &thread; });
}

void Watcher::Add(const ThreadState& thread) {
  constexpr size_t kBatch = 64;
  if (spare_watches_.empty()) {
    auto* watches = ReserveArray<ThreadWatch>(kBatch);
    if (watches == nullptr) return;
    spare_watches_ = {watches, kBatch};
  }
  auto* watch = new (spare_watches_.data()) ThreadWatch;
  spare_watches_ = spare_watches_.subspan(1);
  watch->Begin(thread, now_);
  credit_ns_ += kCreditPerThreadNs;
  entries_.Add({HashOf(thread), nullptr, &thread, watch});
}

void Watcher::BeginRound() {
  const ThreadState* first = FirstThread();
  for (const ThreadState* thread = first; thread != newest_; thread = thread->next) Add(*thread);
  newest_ = first;
  now_.ns = static_cast<double>(MonotonicNs());
  if (RecordingSwitches() > 0 || !IsRecording())
    now_.unrecorded_ns = static_cast<double>(TimePausedNs() + TimeStoppedNs());
}

void Watcher::Look(double share, bool is_paused) {
  was_paused_ = is_paused;
  if (has_begun_ && places_ == nullptr) places_ = ReserveArray<Places>(1);
  if (places_ == nullptr) {
    due_ns_ = MonotonicNs() + static_cast<uint64_t>(has_begun_ ? kLongestPauseNs : kShortestPauseNs);
    return;
  }
  charged_until_cpu_ns_ = OwnCpuNs();
  BeginRound();
  const Changes changes{RecordingSwitches(), suspensions_};
  const bool looks_at_all = std::exchange(seen_changes_, changes) != changes;
  const double usual_ns =
      std::clamp((now_.ns - begin_ns_) / kRoundsSoFar, kShortestPauseNs, kLongestUsualPauseNs);

  double cpu_ns = 0;
  double ready_ns = 0;
  double pause_ns = kLongestPauseNs * Crowding(running_ns_, ready_ns_);
  const uint32_t turns = entries_.size() / kStirChecksPerRound + 1;
  const uint32_t turn = rounds_++ % turns;
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (looks_at_all || entry.due_ns <= now_.ns + usual_ns ||
        (i / kStirChecksPerRound == turn && entry.watch->Stirs())) {
      cpu_ns -= entry.watch->running_ns();
      ready_ns -= entry.watch->most_ready_ns();
      entry.watch->Look(now_, *places_);
      cpu_ns += entry.watch->running_ns();
      ready_ns += entry.watch->most_ready_ns();
      entry.due_ns = entry.watch->DueNs();
    }
    pause_ns = std::min(pause_ns, entry.due_ns - now_.ns);
  }

  Charge();
  running_ns_ += cpu_ns;
  ready_ns_ += ready_ns;
  // A round that passes over a busy thread takes its time for idle, and a later one takes that back.
  const double idle_ns =
      std::max(now_.ns - std::exchange(earned_until_ns_, now_.ns) - cpu_ns - ready_ns, -recent_idle_ns_);
  recent_idle_ns_ = std::min(recent_idle_ns_ + idle_ns, kLongestPauseNs);
  credit_ns_ += share * (cpu_ns + kWorthOfIdleTime * idle_ns);
  credit_ns_ = std::min(credit_ns_, kMostCreditNs + kCreditPerThreadNs * entries_.size());
  pause_ns = is_paused ? kPauseWhilePausedNs
                       : std::max({pause_ns, usual_ns, -credit_ns_ / (share * kWorthOfIdleTime)});
  pause_ns = std::min(pause_ns, kPauseWhilePausedNs);  // A tiny target would put it beyond all numbers.
  due_ns_ = MonotonicNs() + static_cast<uint64_t>(pause_ns * RandomFactor());
}

// From 0.5 to 1.5, so that no period of the program's can keep in step with the looks.
double Watcher::RandomFactor() {
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  return 0.5 + static_cast<double>(random_ >> 32) / 0x1p32;
}

void Watcher::Charge() {
  const uint64_t cpu_ns = OwnCpuNs();
  const uint64_t ns = cpu_ns - std::min(cpu_ns, std::exchange(charged_until_cpu_ns_, cpu_ns));
  cost_ns_ += ns;
  credit_ns_ -= static_cast<double>(ns);
}

void Watcher::BeforeSleep() {
  charged_until_cpu_ns_ = OwnCpuNs();
  sleeps_before_ = OwnSleeps();
  sleep_begin_ns_ = MonotonicNs();
}

void Watcher::AfterSleep(uint64_t planned_ns) {
  if (!has_begun_) return;
  const auto slept_ns = static_cast<double>(MonotonicNs() - sleep_begin_ns_);
  const double late_ns = slept_ns - static_cast<double>(planned_ns);
  // A stop wakes the thread and puts it to sleep again. A busy machine only makes it late.
  if (late_ns > kLeastSuspensionNs && OwnSleeps() - sleeps_before_ > 1) {
    now_.least_suspended_ns += late_ns;
    now_.most_suspended_ns += slept_ns;
    ++suspensions_;
  }
  Charge();
}

void Watcher::Settle(int waiting_tid) {
  if (!has_begun_) return;
  BeginRound();
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    entry.watch->Settle(now_, entry.thread->tid == waiting_tid);
    entry.due_ns = std::min(entry.due_ns, entry.watch->DueNs());
  }
}

void Watcher::ForgetFigures() {
  for (uint32_t i = 0; has_begun_ && i < entries_.size(); ++i) entries_[i].watch->ForgetFigures();
  if (has_begun_) begin_ns_ = now_.ns;
}

}  // namespace flip::runtime
