#include "runtime/os/bare_thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <cerrno>

#include "runtime/os/clock.h"
#include "runtime/os/signals.h"

namespace flip::runtime {
namespace {

// Other processes can write to what the thread sleeps on, so one wake-up may be lost.
constexpr uint64_t kWakeAgainNs = 100'000'000;

// They are copies of the program's, and would keep its pipes open.
void CloseInheritedDescriptors(long kept) {
  if (Syscall(SYS_close_range, kept < 0 ? 0 : kept + 1, ~0U, 0) == 0) {
    if (kept > 0) Syscall(SYS_close_range, 0, kept - 1, 0);
    return;
  }
  rlimit limit{};
  Syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  for (long descriptor = 0; descriptor < static_cast<long>(limit.rlim_cur); ++descriptor) {
    if (descriptor != kept) Syscall(SYS_close, descriptor);
  }
}

// With the priority of a real-time thread that has started it, it would hold that one up.
void LeaveRealTime() {
  const long policy = Syscall(SYS_sched_getscheduler, 0);
  const sched_param none{};
  if (policy == SCHED_FIFO || policy == SCHED_RR) Syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &none);
}

// No futex tells of this: the kernel clears a thread's id word well before it takes the thread off its lists.
void WaitUntilGone(int tid) {
  constexpr int kYields = 20;
  constexpr timespec kPause = AsTimespec(20'000);
  for (int look = 0; Syscall(SYS_tgkill, ProcessId(), tid, 0) == 0; ++look) {
    if (look < kYields) {
      Syscall(SYS_sched_yield);
    } else {
      Syscall(SYS_nanosleep, &kPause, nullptr);
    }
  }
  // The id goes just before the thread leaves its group, both under a lock that this call takes.
  SignalSet pending = 0;
  Syscall(SYS_rt_sigpending, &pending, sizeof pending);
}

}  // namespace

std::string_view WhyNoThread(long result) {
  return result == -EINVAL
             ? "; Linux allows none once the program's children get a PID or time namespace of their own"
             : "; raise `ulimit -u` and `ulimit -v`";
}

long BareThread::Start() {
  if (is_running()) return 0;
  if (stack_ == nullptr && (stack_ = ReserveArray<char>(stack_bytes_)) == nullptr) return -ENOMEM;
  file_.ForgetIfLost();
  KeptFile programs_copy = file_;
  handover_ = nullptr;
  stage_ = kHoldsDescriptors;
  constexpr int kFlags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  const int tid = __clone(Begin, stack_ + stack_bytes_, kFlags, this);
  if (tid < 0) return -errno;
  tid_ = tid;
  // Until then the program's close() would not release a lock, a port or a pipe.
  while (stage_ == kHoldsDescriptors) WaitWhileEqual(stage_, kHoldsDescriptors);
  programs_copy.Close();
  return 0;
}

void BareThread::End() {
  if (!is_running()) return;
  FileHandover handover(file_);
  handover_ = &handover;
  while (stage_ != kDone) {
    job_.Wake();
    WaitWhileEqual(stage_, kWorking, kWakeAgainNs);
  }
  WaitUntilGone(tid_.exchange(0));
  handover_ = nullptr;
  handover.Receive();
}

int BareThread::Begin(void* self) {
  auto& thread = *static_cast<BareThread*>(self);
  thread.file_.ForgetIfLost();
  CloseInheritedDescriptors(thread.file_.descriptor());
  Syscall(SYS_chdir, "/");  // It has its own, and should keep no file system busy.
  Syscall(SYS_prctl, PR_SET_NAME, thread.name_);
  thread.Enter(kWorking);
  LeaveRealTime();
  ExchangeFloatState(kDefaultFloatState);
  thread.job_.Run();
  thread.handover_.load()->Send();
  thread.Enter(kDone);
  return 0;
}

void BareThread::Enter(Stage stage) {
  stage_ = stage;
  WakeAll(stage_);
}

}  // namespace flip::runtime
