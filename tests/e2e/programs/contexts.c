// Code that runs on other stacks. One lies below the thread's own frames and one above.
#include <ucontext.h>

#include "common.h"

enum { kStackBytes = 128 * 1024, kRounds = 2000 };

static char low_stack[kStackBytes];
static ucontext_t scheduler;
static ucontext_t fibers[2];
static long sum;

TRACED void on_own_stack(void) { spin(3000); }
TRACED void on_other_stack(void) {
  spin(3000);
  ++sum;
}

TRACED void yield(int fiber) { REQUIRE(swapcontext(&fibers[fiber], &scheduler) == 0); }
TRACED void resume(int fiber) { REQUIRE(swapcontext(&scheduler, &fibers[fiber]) == 0); }

TRACED void fiber_body(int fiber) {
  for (int i = 1; i < kRounds; ++i) {
    on_other_stack();
    yield(fiber);
  }
}

TRACED void schedule(void) {
  for (int i = 0; i < 2 * kRounds; ++i) {
    resume(i % 2);
    on_own_stack();
  }
}

UNTRACED static void swapped(void) {
  char high_stack[kStackBytes];
  for (int i = 0; i < 2; ++i) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = (stack_t){.ss_sp = i == 0 ? low_stack : high_stack, .ss_size = kStackBytes};
    fibers[i].uc_link = &scheduler;
    makecontext(&fibers[i], (void (*)(void))fiber_body, 1, i);
  }
  schedule();
  printf("%ld\n", sum);
}

TRACED void on_signal(int signal_number) { on_other_stack(); }

TRACED void raiser(void) {
  for (int i = 0; i < kRounds; ++i) {
    raise(SIGUSR1);
    on_own_stack();
  }
}

UNTRACED static void signal_stacks(void) {
  char high_stack[kStackBytes];
  handle(SIGUSR1, on_signal, SA_ONSTACK);
  use_signal_stack(high_stack, kStackBytes);
  raiser();
  use_signal_stack(low_stack, kStackBytes);
  raiser();
  printf("%ld\n", sum);
}

int main(int argc, char** argv) {
  CASE(swapped)
  CASE(signal_stacks)
  return 1;
}
