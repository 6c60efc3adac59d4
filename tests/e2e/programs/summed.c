// Runs whose headings and summaries are easy to get wrong. The first argument names the case.
#include <flip/flip.h>

#include "common.h"

void drive(void (*function)(void));
void drive_briefly(void);
void drive_hard(void);

TRACED void called_back(void) { usleep(1000); }
TRACED void rest(void) { usleep(200000); }
TRACED void warm_up(void) { spin(1000); }
TRACED void step(void) { spin(10); }

TRACED void* own_thread(void* unused) { return unused; }

static void driven(void) {
  drive(called_back);
  rest();
}

static void continued(void) {
  drive_briefly();
  usleep(20000);
  join(start_thread(own_thread, NULL));
}

static void busy_helper(void) { drive_hard(); }

static void warming(void) { warm_up(); }

// Waits for the file "go", after making "ready".
static void steered(void) {
  const pid_t child = fork();
  if (child == 0) {
    warm_up();
    exit(0);
  }
  wait_for(child);
  fclose(fopen("ready", "w"));
  while (access("go", F_OK) != 0) usleep(2000);
  step();
}

static void rare_long_iteration(void) {
  for (int i = 0; i < 3000000; ++i) {
    flip_phase_begin("iteration");
    if (i == 2500000) {
      const long begin_us = clock_us(CLOCK_MONOTONIC);
      burn_ms(300);
      tell("long_us", clock_us(CLOCK_MONOTONIC) - begin_us);
    }
    flip_phase_end("iteration");
  }
}

TRACED void descend(int depth);
TRACED void leaf(void) { usleep(2000); }
TRACED void detour(int depth) { descend(depth); }
TRACED void descend(int depth) {
  if (depth == 0) {
    leaf();
    usleep(2000);
  } else if (depth % 2 == 0) {
    descend(depth - 1);
  } else {
    detour(depth - 1);
  }
}

TRACED void recursion(void) {
  for (int i = 0; i < 10; ++i) descend(6);
}

TRACED void copying(void) {
  static char bytes[1 << 22];
  static volatile size_t size = sizeof bytes - 64;
  FOR_CPU_US(300000, memmove(bytes, bytes + 64, size))
}

int main(int argc, char** argv) {
  CASE(driven)
  CASE(continued)
  CASE(busy_helper)
  CASE(warming)
  CASE(steered)
  CASE(rare_long_iteration)
  CASE(recursion)
  CASE(copying)
  return 1;
}
