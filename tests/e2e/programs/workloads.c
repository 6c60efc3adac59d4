// Programs whose profile is known by construction, for the controller and the sampler.
#include <math.h>
#include <setjmp.h>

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
  FOR_CPU_US(ms * 1000, for (int i = 0; i < 10000; ++i) kernel())
}

TRACED void heavy(void) { call_kernel_for_ms(300); }
TRACED void light(void) { call_kernel_for_ms(60); }

TRACED void uses_libm(void) {
  volatile double x = 0.5;
  FOR_CPU_US(120000, for (int i = 0; i < 10000; ++i) x = tgamma(1.25 + x / 4))
}

TRACED void self_contained(void) { spin(200000000); }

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

static sigjmp_buf escape;
static long comparisons;

UNTRACED static void jump_out(int signal_number) { siglongjmp(escape, 1); }

TRACED int compare(const void* left, const void* right) {
  ++comparisons;
  spin(50);
  return *(const int*)left - *(const int*)right;
}

// The alarm most likely interrupts FLIP. No later call with sleds is as high on the stack as that one.
UNTRACED static void callback_after_jump(void) {
  handle(SIGALRM, jump_out, 0);
  if (sigsetjmp(escape, 1) == 0) {
    tiny();
    ualarm(30, 0);
    for (;;) tiny();
  }
  static int values[1000];
  FOR_CPU_US(150000, qsort(values, 1000, sizeof values[0], compare))
  tell("compare", comparisons);
}

// The jump leaves the handler's signal mask in force, which the program knows to be empty.
UNTRACED static void hot_after_jump(void) {
  handle(SIGUSR1, jump_out, SA_ONSTACK | SA_NODEFER);
  if (sigsetjmp(escape, 0) == 0) raise(SIGUSR1);
  for (int i = 0; i < 5000000; ++i) tiny();
}

UNTRACED static void hot_after_jump_from_signal_stack(void) {
  static char stack[128 * 1024];
  use_signal_stack(stack, sizeof stack);
  hot_after_jump();
}

TRACED void short_start(void) { burn_ms(10); }
TRACED void long_rest(void) { burn_ms(60); }

TRACED void* shift(void* unused) {
  short_start();
  long_rest();
  return NULL;
}

UNTRACED static void threads_in_shifts(void) {
  for (int i = 0; i < 3; ++i) {
    if (i > 0) usleep(180000);
    join(start_thread(shift, NULL));
  }
}

TRACED void early(void) { burn_ms(2000); }
TRACED void late(void) { burn_ms(2000); }

UNTRACED static void long_run(void) {
  const long begin_us = clock_us(CLOCK_MONOTONIC);
  early();
  const long middle_us = clock_us(CLOCK_MONOTONIC);
  late();
  tell("late_us", clock_us(CLOCK_MONOTONIC) - middle_us);
  tell("early_us", middle_us - begin_us);
}

int main(int argc, char** argv) {
  CASE(hot_and_rare)
  CASE(two_phases)
  CASE(shares)
  CASE(sleeper)
  CASE(callback_after_jump)
  CASE(hot_after_jump)
  CASE(hot_after_jump_from_signal_stack)
  CASE(threads_in_shifts)
  CASE(long_run)
  return 1;
}
