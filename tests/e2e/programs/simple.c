// An ordinary program, for tests of how it is built or started.
#include "common.h"

TRACED long never_called(long value) { return value * 11; }

TRACED static long leaf(long value) {
  spin(20);
  return value + 1;
}

TRACED long branch(long value) { return leaf(value) * leaf(value + 1); }

int main(void) {
  puts("started");
  long sum = 0;
  for (long i = 0; i < 100000; ++i) sum += branch(i);
  printf("%ld\n", sum);
}
