#include "runtime/os/sample_event.h"

#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/signals.h"
#include "runtime/os/tick_signal.h"

namespace flip::runtime {
namespace {

// Such a kernel leaves the signal to a thread of its own, so it can come late and interrupt a system call.
bool IsRealTimeKernel() {
  utsname names{};
  Syscall(SYS_uname, &names);
  const std::string_view version = names.version;
  return version.find("PREEMPT_RT") != std::string_view::npos ||
         version.find("PREEMPT RT") != std::string_view::npos;
}

}  // namespace

uint64_t SampleEvent::MostAtATime() {
  rlimit signals{};
  rlimit files{};
  if (Syscall(SYS_prctl, PR_GET_SECCOMP) > 0 || IsRealTimeKernel() ||
      Syscall(SYS_prlimit64, 0, RLIMIT_SIGPENDING, nullptr, &signals) < 0 ||
      Syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &files) < 0)
    return 0;
  // Most descriptors stay free for the thread's other work.
  return std::min<uint64_t>(signals.rlim_cur / 2 / kMostSignals, files.rlim_cur / 4);
}

long SampleEvent::MeasureInterruptNs() {
  constexpr uint64_t kPeriodNs = 80'000;
  std::array<uint64_t, 3> longest_gaps{};  // In rising order.
  const SignalSet mask = ChangeSignalMask(SIG_BLOCK, SetOf(kTickSignal));
  SampleEvent event;
  const long result = event.Open(ThreadId(), kPeriodNs, longest_gaps.size());
  const double ns_per_cycle = NsPerCycle();
  uint64_t last = Cycles();
  const uint64_t end = last + static_cast<uint64_t>(kPeriodNs * (longest_gaps.size() + 1) / ns_per_cycle);
  while (result == 0 && last < end) {
    const uint64_t now = Cycles();
    if (const uint64_t gap = now - std::exchange(last, now); gap > longest_gaps.front()) {
      longest_gaps.front() = gap;
      std::ranges::sort(longest_gaps);
    }
  }
  event.Close();
  DropPendingTicks();
  ChangeSignalMask(SIG_SETMASK, mask);
  if (result < 0) return result;
  // The longest may be a wait for the core.
  return static_cast<long>(std::min(CyclesToNs(longest_gaps[1], ns_per_cycle), kPeriodNs));
}

long SampleEvent::Open(int tid, uint64_t period_ns, int signals) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = PERF_ATTR_SIZE_VER0;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_period = period_ns;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  descriptor_ = Syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (descriptor_ < 0) return descriptor_;

  const f_owner_ex owner{F_OWNER_TID, tid};
  long result = Syscall(SYS_fcntl, descriptor_, F_SETOWN_EX, &owner);
  // The thread may have ended, and its id gone to another process, which the signal would kill.
  if (result == 0) result = Syscall(SYS_tgkill, ProcessId(), tid, 0);
  if (result == 0) result = Syscall(SYS_fcntl, descriptor_, F_SETSIG, kTickSignal);
  if (result == 0) result = Syscall(SYS_fcntl, descriptor_, F_SETFL, O_ASYNC);
  if (result == 0) result = Syscall(SYS_ioctl, descriptor_, PERF_EVENT_IOC_REFRESH, signals);
  if (result < 0) Close();
  return result;
}

void SampleEvent::Close() {
  if (is_open()) Syscall(SYS_close, std::exchange(descriptor_, -1));
}

}  // namespace flip::runtime
