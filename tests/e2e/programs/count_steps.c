// Counts the instructions of one call by single-stepping it.

#include <limits.h>
#include <signal.h>
#include <stdio.h>

#define NO_SLEDS __attribute__((xray_never_instrument, noinline))

static volatile long steps;
static volatile int sink;

NO_SLEDS static void count_step(int number) {
  (void)number;
  ++steps;
}

NO_SLEDS void plain_leaf(void) { sink = 1; }
__attribute__((noinline)) void leaf(void) { sink = 2; }
__attribute__((noinline)) void tail(void) { plain_leaf(); }

// The fewest of many calls: the first finds a new call path, and a few others pay for a checkpoint.
__attribute__((noinline)) static long steps_of(void (*volatile function)(void)) {
  long fewest = LONG_MAX;
  for (int i = 0; i < 100; ++i) function();
  for (int i = 0; i < 20; ++i) {
    steps = 0;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);  // The trap flag.
    function();
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100ULL);
    if (steps < fewest) fewest = steps;
  }
  return fewest;
}

int main(void) {
  signal(SIGTRAP, count_step);
  printf("%ld %ld\n", steps_of(leaf), steps_of(tail));
}
