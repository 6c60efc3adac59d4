// errno and the floating-point environment, which any library call or division inside FLIP could change.
#define _GNU_SOURCE
#include <fenv.h>

#include "common.h"

enum { kRounds = 200000 };

TRACED void leaf(void) { spin(20); }

TRACED int swap_errno(int value) {
  const int old = errno;
  errno = value;
  leaf();
  return old;
}

// The thread functions have no sleds, so that each thread's first event is checked too.
UNTRACED static void* keeps_errno(void* unused) {
  for (int i = 0; i < kRounds; ++i) {
    errno = 1000 + i;
    REQUIRE(swap_errno(i) == 1000 + i);
    REQUIRE(errno == i);
  }
  return NULL;
}

UNTRACED static void* keeps_flags(void* unused) {
  fesetround(FE_UPWARD);
  for (int i = 0; i < kRounds; ++i) {
    const int flags = i % 1000 == 999 ? FE_DIVBYZERO : 0;
    if (flags != 0) feraiseexcept(flags);
    leaf();
    REQUIRE(fetestexcept(FE_ALL_EXCEPT) == flags && fegetround() == FE_UPWARD);
    if (flags != 0) feclearexcept(flags);
  }
  return NULL;
}

UNTRACED static void* keeps_traps(void* unused) {
  for (int i = 0; i < kRounds; ++i) leaf();
  REQUIRE(fegetexcept() == FE_ALL_EXCEPT);
  return NULL;
}

UNTRACED static void on_two_threads(void* (*check)(void*)) {
  check(NULL);
  join(start_thread(check, NULL));
  check(NULL);
}

UNTRACED static void error_number(void) { on_two_threads(keeps_errno); }
UNTRACED static void flags(void) { on_two_threads(keeps_flags); }

// Any inexact result is now fatal, in new threads and during exit too.
UNTRACED static void traps(void) {
  REQUIRE(feenableexcept(FE_ALL_EXCEPT) != -1);
  on_two_threads(keeps_traps);
}

int main(int argc, char** argv) {
  REQUIRE(errno == 0 && fetestexcept(FE_ALL_EXCEPT) == 0);
  CASE(error_number)
  CASE(flags)
  CASE(traps)
  return 1;
}
