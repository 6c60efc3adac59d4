// Preloaded, it gives a process the monotonic clock of another host: SKEW_S ahead at the real time ORIGIN_NS,
// and a tenth too fast. FLIP goes past functions that a preloaded library replaces, so this changes libc's
// own. Link it with -z initfirst.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

static int skewed_time(clockid_t clock, struct timespec* time) {
  long ns = real_ns(clock);
  if (clock == CLOCK_MONOTONIC) {
    if (origin_ns == 0) {
      origin_ns = atol(getenv("ORIGIN_NS"));
      skew_ns = atol(getenv("SKEW_S")) * 1000000000;
    }
    ns += skew_ns + (ns - origin_ns) / 10;
  }
  time->tv_sec = ns / 1000000000;
  time->tv_nsec = ns % 1000000000;
  return 0;
}

__attribute__((constructor)) static void replace_clock(void) {
  const struct __attribute__((packed)) {
    char jump[6];
    void* target;
  } code = {{'\xff', '\x25'}, skewed_time};  // jmp *0(%rip)
  char* function = (char*)clock_gettime;
  char* page = function - (uintptr_t)function % 4096;
  if (mprotect(page, function + sizeof code - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) abort();
  memcpy(function, &code, sizeof code);
}
