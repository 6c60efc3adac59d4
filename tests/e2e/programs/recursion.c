// Recursion 100,000 calls deep, direct and mutual.
#include "common.h"

TRACED void at_bottom(void) { burn_ms(6); }

TRACED long descend(long depth) {
  if (depth == 0) {
    at_bottom();
    return 0;
  }
  const long below = descend(depth - 1);
  spin(10);
  return below + depth;
}

TRACED int is_odd(long number);
TRACED int is_even(long number) {
  spin(10);
  return number == 0 || is_odd(number - 1);
}
TRACED int is_odd(long number) { return number != 0 && is_even(number - 1); }

int main(void) {
  for (int i = 0; i < 2; ++i) printf("%ld %d\n", descend(100000), is_even(100000));
}
