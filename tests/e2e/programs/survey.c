// Calls that an optimiser would inline, clone, fold, turn into a loop or drop.
#include <stdio.h>

static long small(long x) { return x + 1; }
static long twin(long x) { return x + 1; }
static long unused_result(long x) { return x * x; }
static void empty(void) {}
static long down(long n, long sum) { return n == 0 ? sum : down(n - 1, sum + n); }

static long scaled(const long* x, long factor, long ignored) {
  if (*x % 50 != 0) return 0;
  printf("%ld\n", *x * factor);
  return factor;
}

int main(void) {
  long sum = 0;
  for (long i = 0; i < 100; ++i) {
    empty();
    unused_result(i);
    sum += small(7) + small(7) + twin(i) + down(9, 0) + scaled(&i, 3, i);
  }
  printf("%ld\n", sum);
}
