// GCC keeps the table below the stack pointer, and its tail call reads the target from there.
#include <stdio.h>

typedef long (*Step)(long);

__attribute__((noinline)) long twice(long x) { return 2 * x; }
__attribute__((noinline)) long negate(long x) { return -x; }

__attribute__((noinline)) long choose(long x) {
  const Step steps[] = {twice, negate};
  return steps[x & 1](x);
}

int main(void) {
  long sum = 0;
  for (long i = 0; i < 100; ++i) sum += choose(i);
  printf("%ld\n", sum);
}
