// Functions that leave by a jump, by one of many returns, or not at all.
#include "common.h"

#if __has_attribute(musttail)
#define TAIL __attribute__((musttail)) return
#else
#define TAIL return
#endif

TRACED long leaf(long value) {
  spin(20);
  return value + 1;
}

TRACED long target(long value) { return leaf(value) * 2; }
TRACED long direct(long value) { TAIL target(value + 1); }

long (*volatile pointer)(long) = target;
TRACED long indirect(long value) { TAIL pointer(value); }

// A conditional jump at -Os. Older Clangs put the sled between the test and the jump, where flags are live.
TRACED long conditional(long value) {
  if (value & 1) TAIL target(value);
  return leaf(value) + 1;
}

TRACED int into_libc(const char* text) { TAIL atoi(text); }

TRACED long pong(long left);
TRACED long ping(long left) {
  if (left == 0) return 0;
  TAIL pong(left - 1);
}
TRACED long pong(long left) { TAIL ping(left); }

TRACED long many_exits(long value) {
  switch (value % 4) {
    case 0:
      return 7;
    case 1:
      return leaf(value) - 3;
    case 2:
      spin(5);
      return value * value;
    default:
      TAIL target(value);
  }
}

TRACED void no_exit(long sum) {
  printf("%ld\n", leaf(sum));
  exit(3);
}

static void* callers_return_address;

TRACED int returns_for_its_caller(void) { return __builtin_return_address(0) == callers_return_address; }

TRACED int makes_tail_calls(void) {
  callers_return_address = __builtin_return_address(0);
  TAIL returns_for_its_caller();
}

UNTRACED static void probe(void) { tell("makes_tail_calls", makes_tail_calls()); }

int main(int argc, char** argv) {
  CASE(probe)
  long sum = ping(100000);
  for (long i = 0; i < 40000; ++i) {
    sum += direct(i) + indirect(i) + conditional(i) + into_libc("12") + many_exits(i);
  }
  no_exit(sum);
}
