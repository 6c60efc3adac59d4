// A loop of stages, as in a time step. -DMORE_CALLS=10 or -DMORE_WORK=10 plants a regression of 10% in one.
#include "common.h"

#ifndef MORE_CALLS
#define MORE_CALLS 0
#endif
#ifndef MORE_WORK
#define MORE_WORK 0
#endif

static volatile unsigned long sink;

// Each step waits for the one before, so its time does not depend on where the linker puts the loop.
static INLINED void compute(long steps) {
  unsigned long value = sink;
  for (long i = 0; i < steps; ++i) {
    value = value * 6364136223846793005UL + 1;
    __asm__ volatile("" : "+r"(value));
  }
  sink = value;
}

TRACED void lookup(void) { compute(20); }
TRACED void assemble(void) { compute(100000); }
TRACED void smooth(void) { compute(120000); }
TRACED void solve(void) { compute(1500L * (100 + MORE_WORK)); }
TRACED void update(void) { compute(80000); }

TRACED void search(void) {
  for (int i = 0; i < 100 + MORE_CALLS; ++i) lookup();
}

int main(void) {
  for (long round = rounds_or(100); round > 0; --round) {
    assemble();
    search();
    smooth();
    solve();
    update();
  }
}
