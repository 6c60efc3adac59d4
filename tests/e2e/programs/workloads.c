// Programs whose profile is known by construction, for the controller and the sampler.
#include <math.h>

#include "common.h"

TRACED void tiny(void) { __asm__ volatile(""); }
TRACED void rare(void) { burn_ms(2); }

UNTRACED static void hot_and_rare(void) {
  for (int round = 0; round < 20; ++round) {
    rare();
    for (int i = 0; i < 500000; ++i) tiny();
  }
}

TRACED void phased(long us) {
  if (us > 0) burn_us(us);
}

UNTRACED static void two_phases(void) {
  for (int i = 0; i < 30000000; ++i) phased(0);
  for (int i = 0; i < 1000; ++i) phased(1000);
}

// Too short to be timed within 3%, yet most of its caller's time.
TRACED void kernel(void) { spin(100); }

static INLINED void call_kernel_for_ms(long ms) {
  const long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + ms * 1000;
  while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 10000; ++i) kernel();
  }
}

TRACED void heavy(void) { call_kernel_for_ms(300); }
TRACED void light(void) { call_kernel_for_ms(60); }

TRACED void uses_libm(void) {
  volatile double x = 0.5;
  const long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + 120000;
  while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 10000; ++i) x = tgamma(1.25 + x / 4);
  }
}

TRACED void self_contained(void) { spin(20000000); }

UNTRACED static void shares(void) {
  heavy();
  light();
  uses_libm();
  self_contained();
}

TRACED void sleeper(void) {
  call_kernel_for_ms(60);
  usleep(300000);
}

int main(int argc, char** argv) {
  CASE(hot_and_rare)
  CASE(two_phases)
  CASE(shares)
  CASE(sleeper)
  return 1;
}
