// Every way in which the System V ABI passes and returns scalars and small structs.
#include <complex.h>
#include <stdarg.h>

#include "common.h"

enum { kLongDoubleBytes = 10 };  // The rest is padding.

typedef struct {
  long first, second;
} Longs;

typedef struct {
  double first, second;
} Doubles;

typedef struct {
  long first;
  double second;
} Mixed;

TRACED long double extended(long double a, long double b) { return a / b; }
TRACED double complex complex_double(double complex a, double complex b) { return a + conj(b); }
TRACED long double complex complex_extended(long double complex a) { return a / 3; }
TRACED Longs two_longs(Longs a, Longs b, Longs c) {
  return (Longs){a.second + b.first + c.second, a.first - b.second * c.first};
}
TRACED Doubles two_doubles(Doubles a, Doubles b) { return (Doubles){a.second / b.first, a.first / b.second}; }
TRACED Mixed mixed(Mixed a) { return (Mixed){a.first * 3, a.second / 7}; }

// %al says how many vector registers hold arguments, and the last pairs lie on the stack.
TRACED double variadic(int pairs, ...) {
  va_list list;
  va_start(list, pairs);
  double sum = 0;
  for (int i = 0; i < pairs; ++i) {
    sum = sum / 3 + va_arg(list, long);
    sum = sum / 3 + va_arg(list, double);
  }
  va_end(list);
  return sum;
}

#define HASH(size, expression)                       \
  do {                                               \
    const __typeof__(expression) value = expression; \
    digest = hash(digest, &value, size);             \
  } while (0)

int main(void) {
  unsigned long digest = 0;
  for (long i = 1; i <= 30000; ++i) {
    const double x = 1.0 / i;
    HASH(kLongDoubleBytes, extended(i, 7));
    HASH(16, complex_double(x + 2 * x * I, i + 3 * x * I));
    const long double complex both = complex_extended(x + i * I);
    HASH(kLongDoubleBytes, creall(both));
    HASH(kLongDoubleBytes, cimagl(both));
    HASH(16, two_longs((Longs){i, 2 * i}, (Longs){3 * i, 4 * i}, (Longs){5 * i, 6 * i}));
    HASH(16, two_doubles((Doubles){x, 2 + x}, (Doubles){3 + x, 4 + x}));
    HASH(16, mixed((Mixed){i, x}));
    HASH(8, variadic(9, i, x, 2L, 2 * x, 3L, 3 * x, 4L, 4 * x, 5L, 5 * x, 6L, 6 * x, 7L, 7 * x, 8L, 8 * x, 9L,
                     9 * x));
  }
  printf("%lx\n", digest);
}
