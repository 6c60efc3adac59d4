// Work on either side of something that a program does to its own process.
#pragma once

#include "common.h"

TRACED void leaf(void) { spin(1); }

TRACED void before(void) {
  for (int i = 0; i < 1000; ++i) leaf();
}

// Enough calls to run out of credit, and for ticks to come.
TRACED void after(void) {
  for (long left = rounds_or(1000000); left > 0; --left) leaf();
}
