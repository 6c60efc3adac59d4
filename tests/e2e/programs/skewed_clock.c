// Preloaded, it gives a process the monotonic clock of another host: SKEW_S ahead, and a tenth too fast.

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long skew_ns;
static long origin_ns;

static long real_ns(clockid_t clock) {
  struct timespec now;
  syscall(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  long ns = real_ns(clock);
  if (clock == CLOCK_MONOTONIC) {
    if (origin_ns == 0) {
      origin_ns = ns;
      skew_ns = atol(getenv("SKEW_S")) * 1000000000;
    }
    ns += skew_ns + (ns - origin_ns) / 10;
  }
  time->tv_sec = ns / 1000000000;
  time->tv_nsec = ns % 1000000000;
  return 0;
}
