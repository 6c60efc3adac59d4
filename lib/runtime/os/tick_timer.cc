#include "runtime/os/tick_timer.h"

#include "runtime/os/clock.h"
#include "runtime/os/signals.h"

namespace flip::runtime {

long TickTimer::Start(int tid, uint64_t period_ns) {
  sigevent event{};
  event.sigev_signo = kTickSignal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = tid;
  int id = kNone;
  if (const long result = Syscall(SYS_timer_create, CpuClockOf(tid), &event, &id); result < 0) return result;
  if (int none = kNone; !id_.compare_exchange_strong(none, id)) return Syscall(SYS_timer_delete, id);

  // The first tick comes early, so that short threads are sampled too.
  constexpr long kFirstTickNs = 50'000;
  const itimerspec schedule{.it_interval = {.tv_sec = static_cast<time_t>(period_ns / 1'000'000'000),
                                            .tv_nsec = static_cast<long>(period_ns % 1'000'000'000)},
                            .it_value = {.tv_sec = 0, .tv_nsec = kFirstTickNs}};
  return Syscall(SYS_timer_settime, id, 0, &schedule, nullptr);
}

void TickTimer::Stop() {
  if (const int id = id_.exchange(kNone); id != kNone) Syscall(SYS_timer_delete, id);
}

}  // namespace flip::runtime
