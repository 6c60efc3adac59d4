// longjmp skips exit sleds without running any code in the skipped frames.
#include <setjmp.h>

#include "common.h"

static sigjmp_buf landing;

TRACED void after_jump(void) { spin(50); }
TRACED void jumper(void) { siglongjmp(landing, 1); }
TRACED void skipped(void) { jumper(); }

TRACED void in_a_loop(void) {
  const long rounds = rounds_or(100000);
  for (volatile long i = 0; i < rounds; ++i) {
    if (i == rounds / 10) tell_resident_kb();
    if (sigsetjmp(landing, 0) == 0) skipped();
    if (i % 2 == 0) after_jump();
  }
  tell_resident_kb();
}

TRACED void on_signal(int signal_number) { jumper(); }
TRACED void raiser(void) { raise(SIGUSR1); }

TRACED void out_of_a_handler(void) {
  handle(SIGUSR1, on_signal, 0);
  for (volatile int i = 0; i < 3000; ++i) {
    if (sigsetjmp(landing, 1) == 0) raiser();
    after_jump();
  }
}

TRACED int compare(const void* a, const void* b) {
  spin(200);
  return *(const int*)a - *(const int*)b;
}

// The call after the jump starts lower on the stack than the skipped frames did.
TRACED void before_a_callback(void) {
  for (volatile int i = 0; i < 50000; ++i) {
    if (sigsetjmp(landing, 0) == 0) skipped();
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
  }
}

int main(int argc, char** argv) {
  CASE(in_a_loop)
  CASE(out_of_a_handler)
  CASE(before_a_callback)
  return 1;
}
