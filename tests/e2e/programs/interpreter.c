// Work in functions of very different lengths, with errors that leave through longjmp.

#include <setjmp.h>
#include <stdio.h>

#define CALLED __attribute__((noinline))

static jmp_buf on_error;
static volatile unsigned state;

void step(void) { state = (state * 5) + 1; }

CALLED void tiny(void) { state += 3; }

CALLED void medium(void) {
  for (int i = 0; i < 100000; ++i) step();
}

CALLED void heavy(void) {
  for (int i = 0; i < 1000000; ++i) state += 1;
  for (int i = 0; i < 20000; ++i) tiny();
}

CALLED void fail(void) { longjmp(on_error, 1); }

CALLED void evaluate(int round) {
  medium();
  if (round % 2 == 1) fail();
  heavy();
}

CALLED void protect(int round) {
  if (setjmp(on_error) == 0) evaluate(round);
}

int main(void) {
  for (int round = 0; round < 100; ++round) protect(round);
  printf("%u\n", state);
}
