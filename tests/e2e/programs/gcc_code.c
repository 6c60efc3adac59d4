// Code that only GCC makes, in which a misplaced sled would change a result.
#include <stdio.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-attributes"
#endif

#define KEPT __attribute__((noipa))

enum { kRounds = 20000 };

// Its caller knows which registers it leaves alone, and keeps values in them.
__attribute__((noinline, noclone)) static long frugal(long x) { return x * 3 + 1; }

KEPT double crowded(long a, double x) {
  long b = a * 3, c = a * 5, d = a * 7, e = a * 11, f = a * 13, g = a * 17;
  double y = x * 3, z = x * 5;
  __asm__ volatile("" : "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+x"(y), "+x"(z));
  a = frugal(a);
  __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+x"(y), "+x"(z));
  return a + b + c + d + e + f + g + y + z;
}

#ifdef __clang__
long host(long x);  // clang-tidy cannot parse a nested function.
#else
// It finds its host's frame in %r10.
KEPT long host(long x) {
  KEPT long nested(long y) { return x += y; }
  nested(2);
  return nested(3) + x;
}
#endif

// Its indirect jumps are no tail calls, and its values lie below the stack pointer.
KEPT long red_zone(long x) {
  static void* const steps[] = {&&first, &&second};
  volatile long values[4] = {x, x + 1, x + 2, x + 3};
  goto* steps[x & 1];
first:
  return values[1] * values[3];
second:
  return values[0] - values[2];
}

KEPT __attribute__((cold)) long rare(long x) { return x + 1; }

// One of its exits lies in its cold part.
KEPT long split(long x) {
  if (x % 100 == 0) return rare(x);
  return x * 2;
}

// Its first instruction is the top of a loop.
KEPT void loop_at_entry(volatile long* left) {
  while (--*left > 0) continue;
}

KEPT __attribute__((ms_abi)) long microsoft(long a, long b) { return a - b; }
KEPT __attribute__((naked)) void naked(void) { __asm__("ret"); }

int main(void) {
  double sum = 0;
  for (long i = 0; i < kRounds; ++i) {
    volatile long left = 5;
    loop_at_entry(&left);
    naked();
    sum += crowded(i, i / 7.0) + host(i) + red_zone(i) + split(i) + microsoft(i, 3);
  }
  printf("%a\n", sum);
}
