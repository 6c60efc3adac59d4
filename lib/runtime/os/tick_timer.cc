#include "runtime/os/tick_timer.h"

#include "runtime/os/clock.h"
#include "runtime/os/signals.h"
#include "runtime/os/valgrind.h"

namespace flip::runtime {

long TickTimer::Start(int tid, uint64_t period_ns, uint64_t first_ns) {
  if (IsUnderValgrind()) return 0;
  sigevent event{};
  event.sigev_signo = kTickSignal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = tid;
  int id = kNone;
  if (const long result = Syscall(SYS_timer_create, CpuClockOf(tid), &event, &id); result < 0) return result;
  if (int none = kNone; !id_.compare_exchange_strong(none, id)) return Syscall(SYS_timer_delete, id);
  return Schedule(id, first_ns + 1, period_ns);  // 0 would switch it off.
}

void TickTimer::SetPeriod(uint64_t period_ns) {
  if (const int id = id_; id != kNone && period_ns != period_ns_) Schedule(id, period_ns, period_ns);
}

long TickTimer::Schedule(int id, uint64_t first_ns, uint64_t period_ns) {
  period_ns_ = period_ns;
  const itimerspec schedule{.it_interval = AsTimespec(period_ns), .it_value = AsTimespec(first_ns)};
  return Syscall(SYS_timer_settime, id, 0, &schedule, nullptr);
}

void TickTimer::Stop() {
  if (const int id = id_.exchange(kNone); id != kNone) Syscall(SYS_timer_delete, id);
}

}  // namespace flip::runtime
