// Exceptions skip exit sleds, and run destructors and handlers on their way up.
#include "common.h"

TRACED void clean_up() { spin(200); }
TRACED void before_rethrow() { spin(200); }
TRACED void after_catch() { spin(200); }
TRACED void after_loop() { burn_ms(8); }

struct Guard {
  INLINED ~Guard() { clean_up(); }
};

TRACED void thrower(long value) { throw value; }

TRACED void guarded(long value) {
  Guard guard;
  thrower(value);
}

TRACED void rethrower(long value) {
  try {
    guarded(value);
  } catch (long) {
    before_rethrow();
    throw;
  }
}

TRACED long catcher(long rounds) {
  long sum = 0;
  for (long i = 0; i < rounds; ++i) {
    if (i == rounds / 10) tell_resident_kb();
    try {
      rethrower(i);
    } catch (long value) {
      sum += value;
      after_catch();
    }
  }
  tell_resident_kb();
  return sum;
}

int main() {
  printf("%ld\n", catcher(rounds_or(3000)));
  after_loop();
}
