// Tail calls of every form, between timed and counted functions. Arguments after the case name counted ones.
#include <flip/flip.h>

#include "common.h"

#if __clang__
#define TAIL __attribute__((musttail)) return
#define APART TRACED
#else
#define TAIL return
#define APART __attribute__((noipa))
#endif

typedef long (*Step)(long);
static volatile long sink;

APART long leaf(long x) { return sink += x; }
APART long other_leaf(long x) { return sink -= x; }
APART long middle(long x) { TAIL leaf(x + 1); }
APART long head(long x) { TAIL middle(x + 2); }

APART void chain(void) {
  for (long i = 0; i < 100; ++i) sink = head(i) + leaf(i);
}

struct Object {
  char padding[200];
  Step step;
};
Step in_variable = leaf;
Step in_table[2] = {leaf, other_leaf};
struct Object object = {.step = leaf};
Step volatile in_volatile = leaf;

APART long by_variable(long x) { TAIL in_variable(x); }
APART long by_table(long x) { TAIL in_table[x & 1](x); }
APART long by_member(long x) { TAIL((struct Object*)x)->step(1); }
APART long by_register(long x) { TAIL in_volatile(x); }

// Neither the calls nor the jumps tell where they lead.
APART void computed(void) {
  Step volatile steps[] = {by_variable, by_table, by_member, by_register};
  for (long i = 0; i < 400; ++i) sink = steps[i % 4](i % 4 == 2 ? (long)&object : i / 4);
}

// One call instruction reaches `leaf` just after a function that has jumped elsewhere.
APART long jumps_away(long x) { TAIL other_leaf(x); }
APART void same_place(void) {
  Step volatile steps[] = {jumps_away, leaf};
  for (long i = 0; i < 200; ++i) sink = steps[i % 2](i);
}

APART long hidden(long x) { TAIL leaf(x); }
APART void through_pointer(void) {
  Step volatile steps[] = {hidden, leaf};
  for (long i = 0; i < 200; ++i) sink = steps[i % 2](i);
}

APART long one_way(long x) { TAIL leaf(x + 1); }
APART long other_way(long x) { TAIL leaf(x + 2); }
APART long forks(long x) {
  if (x & 1) TAIL one_way(x);
  TAIL other_way(x);
}
APART void two_ways(void) {
  for (long i = 0; i < 100; ++i) sink = forks(i);
}

APART long burns(long ms) {
  burn_ms(ms);
  return sink;
}
APART long ends_in_burning(long ms) { TAIL burns(ms); }
APART void sampled(void) { sink = ends_in_burning(200); }

// The callees of a function that only timing can place.
APART long calls_burning(long ms) { return burns(ms) + sink; }
APART long ends_in_calling(long ms) { TAIL calls_burning(ms); }
APART void sampled_below(void) {
  Step volatile step = ends_in_calling;
  sink = step(200);
}

// Only looks from outside find these.
APART int ends_in_libc(useconds_t us) { TAIL usleep(us); }
APART int naps(useconds_t us) { return usleep(us) + 1; }
APART int ends_in_napping(useconds_t us) { TAIL naps(us); }
APART void blocked(void) {
  int (*volatile steps[])(useconds_t) = {ends_in_libc, ends_in_napping};
  for (int i = 0; i < 2; ++i) sink = steps[i](300000);
}

#ifdef _OPENMP
APART long opens_team(long x) {
#pragma omp parallel num_threads(2)
  sink = leaf(x);
  return sink;
}
APART long ends_in_opening(long x) { TAIL opens_team(x); }
APART void team(void) {
  Step volatile step = ends_in_opening;
  for (long i = 0; i < 10; ++i) sink = step(i);
}
#endif

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) REQUIRE(flip_pin(argv[i], FLIP_TIER_COUNTED) == 0);
  CASE(chain)
  CASE(computed)
  CASE(same_place)
  CASE(through_pointer)
  CASE(two_ways)
  CASE(sampled)
  CASE(sampled_below)
  CASE(blocked)
#ifdef _OPENMP
  CASE(team)
#endif
  return 2;
}
