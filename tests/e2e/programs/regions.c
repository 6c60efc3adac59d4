// Regions, phases and control through the C API.
#include <flip/flip.h>
#include <setjmp.h>

#include "common.h"

TRACED void leaf(void) { spin(1); }
TRACED void burn(long ms) { burn_ms(ms); }

TRACED void step(void) {
  flip_region_begin("stage");
  leaf();
  flip_region_begin("inner");
  leaf();
  leaf();
  flip_region_end("inner");
  flip_region_end("stage");
}

TRACED void nesting(void) {
  char name[16];
  for (int i = 0; i < 6; ++i) {
    snprintf(name, sizeof name, "part%d", i % 2);
    flip_region_begin(name);
    strcpy(name, "overwritten");
    step();
    flip_region_end(i % 2 == 0 ? "part0" : "part1  ");
  }
  leaf();
}

TRACED void push(const char* name) { flip_region_begin(name); }
TRACED void pop(const char* name) { flip_region_end(name); }

TRACED void wrappers(void) {
  for (int i = 0; i < 3; ++i) {
    push("outer");
    push("inner");
    burn(20);
    pop("inner");
    leaf();
    pop("outer");
  }
}

TRACED UNTRACED void bare_push(const char* name) { flip_region_begin(name); }
TRACED UNTRACED void bare_pop(const char* name) { flip_region_end(name); }

TRACED void bare_wrappers(void) {
  for (int i = 0; i < 3; ++i) {
    bare_push("outer");
    bare_push("inner");
    leaf();
    bare_pop("inner");
    leaf();
    bare_pop("outer");
    bare_push("only sampled");
    burn_ms(20);
    bare_pop("only sampled");
  }
}

TRACED void sampled(void) {
  flip_region_begin("own");
  burn_ms(60);
  flip_region_begin("callee");
  burn(60);
  flip_region_end("callee");
  flip_region_end("own");
}

TRACED void hot_loop(void) {
  const volatile long steps = 500;
  for (long i = 0; i < 500000; ++i) {
    flip_region_begin("hot");
    spin(steps);
    flip_region_end("hot");
  }
}

TRACED void empty_regions(void) {
  for (long i = 0; i < 30000000; ++i) {
    flip_region_begin("empty");
    flip_region_end("empty");
  }
}

TRACED void phases(void) {
  for (long ms = 5; ms <= 45; ms += 20) {
    flip_phase_begin("iteration");
    usleep(ms * 1000);
    flip_phase_end("iteration");
  }
}

TRACED void mismatches(void) {
  for (int i = 0; i < 100; ++i) {
    flip_region_end("never\033[2J");
    flip_region_begin("outer");
    flip_region_begin("forgotten");
    flip_region_end("outer");
    leaf();
  }
}

static jmp_buf landing;

TRACED void jump(void) {
  flip_region_begin("skipped");
  longjmp(landing, 1);
}

TRACED void jumps(void) {
  flip_region_begin("around");
  for (int i = 0; i < 200000; ++i) {
    if (i == 20000) tell_resident_kb();
    if (setjmp(landing) == 0) jump();
  }
  flip_region_end("around");
  leaf();
  tell_resident_kb();
}

TRACED void descend(int depth) {
  flip_region_begin("level");
  if (depth > 1) descend(depth - 1);
  flip_region_end("level");
}

TRACED void recursion(void) {
  descend(5000);
  leaf();
}

TRACED void* quit(void* unused) {
  flip_region_begin("left open");
  pthread_exit(unused);
}

TRACED void lives(void) {
  for (int i = 0; i < 3; ++i) join(start_thread(quit, NULL));
  flip_region_begin("forking");
  const pid_t child = fork();
  leaf();
  flip_region_end("forking");
  if (child != 0) REQUIRE(wait_for(child) == 0);
}

TRACED void names(void) {
  const char* odd[] = {"_Z1fv", "a,\"b\"\n\xff", "f(int)::<x>", "", NULL};
  for (int i = 0; i < 5; ++i) {
    flip_region_begin(odd[i]);
    flip_region_end(odd[i]);
  }
  for (int i = 0; i < 4100; ++i) {
    char name[16];
    snprintf(name, sizeof name, "n%d", i);
    flip_region_begin(name);
    flip_region_end(name);
  }
}

static pthread_barrier_t turn;

TRACED void unseen(void) {
  flip_region_begin("unseen region");
  burn_ms(40);
  flip_region_end("unseen region");
}

TRACED void* in_turns(void* is_main) {
  for (int round = 0; round < 5; ++round) {
    if (is_main != NULL) (round % 2 == 0 ? flip_start : flip_stop)();
    pthread_barrier_wait(&turn);
    for (int i = 0; i < 1000; ++i) leaf();
    if (round % 2 != 0) unseen();
    if (is_main != NULL) tell("recording", flip_is_recording());
    pthread_barrier_wait(&turn);
  }
  return NULL;
}

TRACED void pauses(void) {
  pthread_barrier_init(&turn, NULL, 2);
  const pthread_t other = start_thread(in_turns, NULL);
  const long begin_us = clock_us(CLOCK_MONOTONIC);
  in_turns(&turn);
  tell("wall_us", clock_us(CLOCK_MONOTONIC) - begin_us);
  join(other);
  flip_stop();
  unseen();
}

TRACED void snapshot(void) {
  leaf();
  flip_snapshot();
  leaf();
  raise(SIGKILL);
}

int main(int argc, char** argv) {
  REQUIRE(dlerror() == NULL);
  CASE(nesting)
  CASE(wrappers)
  CASE(bare_wrappers)
  CASE(sampled)
  CASE(hot_loop)
  CASE(empty_regions)
  CASE(phases)
  CASE(mismatches)
  CASE(jumps)
  CASE(recursion)
  CASE(lives)
  CASE(names)
  CASE(pauses)
  CASE(snapshot)
  return 1;
}
