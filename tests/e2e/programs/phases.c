// The functions phase_000 to phase_777, numbered in octal, turn hot one after another.
#include "common.h"

// clang-format off
#define EIGHT(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3) DO(n##4) DO(n##5) DO(n##6) DO(n##7)
#define SIXTY_FOUR(DO, n) EIGHT(DO, n##0) EIGHT(DO, n##1) EIGHT(DO, n##2) EIGHT(DO, n##3) \
                          EIGHT(DO, n##4) EIGHT(DO, n##5) EIGHT(DO, n##6) EIGHT(DO, n##7)
#define ALL(DO) SIXTY_FOUR(DO, 0) SIXTY_FOUR(DO, 1) SIXTY_FOUR(DO, 2) SIXTY_FOUR(DO, 3) \
                SIXTY_FOUR(DO, 4) SIXTY_FOUR(DO, 5) SIXTY_FOUR(DO, 6) SIXTY_FOUR(DO, 7)
// clang-format on

#define DEFINE(n) \
  TRACED void phase_##n(void) { __asm__ volatile(""); }
#define LIST(n) phase_##n,

ALL(DEFINE)

static void (*const kPhases[])(void) = {ALL(LIST)};

int main(void) {
  for (size_t phase = 0; phase < sizeof kPhases / sizeof kPhases[0]; ++phase) {
    for (int i = 0; i < 10000; ++i) kPhases[phase]();
  }
}
