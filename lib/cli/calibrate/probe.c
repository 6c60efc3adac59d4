// What `flip calibrate` builds through the user's profiler. It is valid as C and as C++.
//
// Each case has a twin that asks not to be instrumented. They take turns, so a busy machine slows both alike.
// It runs the case that its argument names. Without one it only starts and ends, and under MORE_FUNCTIONS it
// visits a thousand functions in between.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define UNHOOKED __attribute__((no_instrument_function, scorep_no_instrument))
#define CALLED __attribute__((noinline))

static volatile double results[8];

#include "probe_system.h"

enum { kVisits = 2000, kLeastTurns = 5, kMostTurns = 500 };

// Within an overhead target, visits are rare, and other code runs between them. That pushes the profiler out
// of the branch predictors and caches, and makes a visit half as costly again as in a tight loop.
static UNHOOKED CALLED void DoOtherWork(unsigned random) {
  char text[40];
  for (int bit = 12; bit < 28; ++bit) {
    if (random >> bit & 1) results[bit % 8] = bit;
  }
  snprintf(text, sizeof text, "%g", random * 0.37);
  results[0] = strtod(text, NULL);
}

// clang-format off
#define EIGHT(each, ...) each(0, __VA_ARGS__) each(1, __VA_ARGS__) each(2, __VA_ARGS__) each(3, __VA_ARGS__) \
                         each(4, __VA_ARGS__) each(5, __VA_ARGS__) each(6, __VA_ARGS__) each(7, __VA_ARGS__)
#define DEFINE(slot, name, marks) static marks void name##slot(void) { results[slot] += 1; }
#define CALL(slot, name) name##slot();
#define CALL_IF_DRAWN(slot, name) case slot: name##slot(); break;

#define IN_A_LOOP(name, marks)                                  \
  EIGHT(DEFINE, name, marks)                                    \
  static UNHOOKED CALLED void name(void) {                      \
    for (int i = 0; i < kVisits / 8; ++i) { EIGHT(CALL, name) } \
  }

// In random order, since a profiler has to find each callee among its siblings.
#define AMID_WORK(name, marks)                                   \
  EIGHT(DEFINE, name, marks)                                     \
  static UNHOOKED CALLED void name(void) {                       \
    static unsigned random = 1;                                  \
    for (int i = 0; i < kVisits; ++i) {                          \
      random = (random * 1664525) + 1013904223;                  \
      DoOtherWork(random);                                       \
      switch (random >> 29) { EIGHT(CALL_IF_DRAWN, name) default: break; } \
    }                                                            \
  }

AMID_WORK(Rare, CALLED)
AMID_WORK(RareTwin, CALLED UNHOOKED)
IN_A_LOOP(Called, CALLED)
IN_A_LOOP(CalledTwin, CALLED UNHOOKED)
IN_A_LOOP(Inlined, __attribute__((used)))
IN_A_LOOP(InlinedTwin, UNHOOKED)
IN_A_LOOP(DeclaredInline, inline CALLED)

#ifdef MORE_FUNCTIONS
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
                     each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
                         TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each) HUNDRED(each, 10) HUNDRED(each, 11) HUNDRED(each, 12) HUNDRED(each, 13) HUNDRED(each, 14) \
                       HUNDRED(each, 15) HUNDRED(each, 16) HUNDRED(each, 17) HUNDRED(each, 18) HUNDRED(each, 19)
// The names are as long as mangled ones, and as alike.
#define DEFINE_ONE(n) static CALLED void project_namespace_class_method_##n(void) { results[0] = n; }
#define CALL_ONE(n) project_namespace_class_method_##n();
THOUSAND(DEFINE_ONE)
static UNHOOKED void VisitEachOnce(void) { THOUSAND(CALL_ONE) }
#else
static UNHOOKED void VisitEachOnce(void) {}
#endif
// clang-format on

static UNHOOKED CALLED void SystemHeader(void) {
  for (int i = 0; i < kVisits; ++i) InSystemHeader();
}

static UNHOOKED double TimeOf(void (*visits)(void)) {
  struct timespec begin;
  struct timespec end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &begin);
  visits();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  return ((double)(end.tv_sec - begin.tv_sec) * 1e9) + (double)(end.tv_nsec - begin.tv_nsec);
}

static UNHOOKED void PrintCosts(void (*hooked)(void), void (*twin)(void), double ns_left) {
  printf("flip-probe");
  for (int turn = 0; turn < kLeastTurns || (turn < kMostTurns && ns_left > 0); ++turn) {
    const double hooked_ns = TimeOf(hooked);
    printf(" %f", (hooked_ns - TimeOf(twin)) / kVisits);
    ns_left -= hooked_ns;
  }
  printf("\n");
  fflush(stdout);  // Before the profiler writes anything of its own.
}

int main(int argc, char** argv) {
  VisitEachOnce();
  const char* name = argc > 1 ? argv[1] : "";
  if (strcmp(name, "rare") == 0) PrintCosts(Rare, RareTwin, 4e7);
  if (strcmp(name, "called") == 0) PrintCosts(Called, CalledTwin, 4e6);
  if (strcmp(name, "inlined") == 0) PrintCosts(Inlined, InlinedTwin, 1e6);
  if (strcmp(name, "declared-inline") == 0) PrintCosts(DeclaredInline, CalledTwin, 1e6);
  if (strcmp(name, "system-header") == 0) PrintCosts(SystemHeader, CalledTwin, 1e6);
  return 0;
}
