// One function takes nearly all of the calls.

#include <stdio.h>

static volatile long sum;

__attribute__((noinline)) void tiny(void) { ++sum; }

__attribute__((noinline)) void round_of_calls(void) {
  for (int i = 0; i < 1000000; ++i) tiny();
  ++sum;
}

int main(void) {
  for (int i = 0; i < 20; ++i) round_of_calls();
  printf("%ld\n", sum);
}
