// What `flip calibrate` builds through the user's tool. It is valid as C and as C++.
//
// Each case has a twin that asks not to be instrumented. They take turns, so a busy machine slows both alike.
// With an argument it only starts and ends, and under MORE_FUNCTIONS it visits a thousand functions in
// between.

#include <stdio.h>
#include <time.h>

#define UNHOOKED __attribute__((no_instrument_function, scorep_no_instrument))
#define CALLED __attribute__((noinline))

static volatile double results[8];

// A little arithmetic that the next call can overlap, as in real code. The tool's clock reads end that
// overlap.
#define WORK(slot)                                               \
  {                                                              \
    double x = results[slot];                                    \
    for (int step = 0; step < 4; ++step) x = (x * 0.5) + (slot); \
    results[slot] = x;                                           \
  }

#include "probe_system.h"

enum { kVisits = 8 * 2000, kLeastTurns = 5, kMostTurns = 2000 };

// Eight callees, since a tool has to find each one among its siblings.
#define EIGHT(each, ...)                                                                                   \
  each(0, __VA_ARGS__) each(1, __VA_ARGS__) each(2, __VA_ARGS__) each(3, __VA_ARGS__) each(4, __VA_ARGS__) \
      each(5, __VA_ARGS__) each(6, __VA_ARGS__) each(7, __VA_ARGS__)
#define DEFINE(slot, name, marks) static marks void name##slot(void) WORK(slot)
#define CALL(slot, name) name##slot();
#define CASE(name, marks)                   \
  EIGHT(DEFINE, name, marks)                \
  static UNHOOKED CALLED void name(void) {  \
    for (int i = 0; i < kVisits / 8; ++i) { \
      EIGHT(CALL, name)                     \
    }                                       \
  }

CASE(Called, CALLED)
CASE(CalledTwin, CALLED UNHOOKED)
CASE(Inlined, __attribute__((used)))
CASE(InlinedTwin, UNHOOKED)
CASE(DeclaredInline, inline CALLED)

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

static UNHOOKED void PrintCosts(const char* name, void (*hooked)(void), void (*twin)(void), double ns_left) {
  printf("flip-probe %s", name);
  for (int turn = 0; turn < kLeastTurns || (turn < kMostTurns && ns_left > 0); ++turn) {
    const double hooked_ns = TimeOf(hooked);
    printf(" %f", (hooked_ns - TimeOf(twin)) / kVisits);
    ns_left -= hooked_ns;
  }
  printf("\n");
}

#ifdef MORE_FUNCTIONS
#define TEN(each, n)                                                                                 \
  each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) \
      each(n##9)
#define HUNDRED(each, n)                                                                          \
  TEN(each, n##0)                                                                                 \
  TEN(each, n##1)                                                                                 \
  TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) \
      TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each)                                                                      \
  HUNDRED(each, 10)                                                                         \
  HUNDRED(each, 11)                                                                         \
  HUNDRED(each, 12) HUNDRED(each, 13) HUNDRED(each, 14) HUNDRED(each, 15) HUNDRED(each, 16) \
      HUNDRED(each, 17) HUNDRED(each, 18) HUNDRED(each, 19)
// The names are as long as mangled ones, and as alike.
#define DEFINE_ONE(n) \
  static CALLED void project_namespace_class_method_##n(void) { results[0] = n; }
#define CALL_ONE(n) project_namespace_class_method_##n();
THOUSAND(DEFINE_ONE)
static UNHOOKED void VisitEachOnce(void) { THOUSAND(CALL_ONE) }
#else
static UNHOOKED void VisitEachOnce(void) {}
#endif

int main(int argc, char** argv) {
  (void)argv;
  VisitEachOnce();
  if (argc > 1) return 0;
  PrintCosts("called", Called, CalledTwin, 5e8);
  PrintCosts("inlined", Inlined, InlinedTwin, 1e7);
  PrintCosts("declared-inline", DeclaredInline, CalledTwin, 1e7);
  PrintCosts("system-header", SystemHeader, CalledTwin, 1e7);
  return 0;
}
