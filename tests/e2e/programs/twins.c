// Two functions with the same code, for the linker to fold, and one with two names.
#include "common.h"

TRACED long first_twin(long value) {
  __asm__ volatile("");
  return value * 5 + 1;
}

TRACED long second_twin(long value) {
  __asm__ volatile("");
  return value * 5 + 1;
}

TRACED long original(long value) {
  spin(3);
  return value - 1;
}

long other_name(long value) __attribute__((alias("original")));

int main(void) {
  long sum = 0;
  for (long i = 0; i < 100000; ++i)
    sum += first_twin(i) + second_twin(i + 1) + original(i) + other_name(i + 1);
  printf("%ld\n", sum);
}
