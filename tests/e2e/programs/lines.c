// Spends its time at known lines. A comment in capitals marks each line that a test names.
#include <flip/flip.h>

#include "common.h"

// All of its instructions lie on the line that uses it.
#define BUSY(steps) __asm__ volatile("mov %0, %%ecx\n1: dec %%ecx\njnz 1b" : : "i"(steps) : "rcx", "cc")

static INLINED void inner(void) {
  BUSY(300000);  // INNER
}

static INLINED void outer(void) {
  inner();       // CALLS_INNER
  BUSY(100000);  // OUTER
}

TRACED void host(void) {  // HOST
  outer();                // CALLS_OUTER
}

TRACED void shared(void) {
  BUSY(200000);  // SHARED
}

TRACED void recurse(int depth) {
  if (depth == 0) {
    BUSY(400);  // BOTTOM
    return;
  }
  recurse(depth - 1);  // LEFT
  recurse(depth - 1);  // RIGHT
}

TRACED void inlining(void){
    FOR_CPU_US(400000, host())  // CALLS_HOST
}

TRACED void two_callers(void){
    FOR_CPU_US(450000, shared())  // MUCH
    FOR_CPU_US(150000, shared())  // LITTLE
}

TRACED void recursion(void){
    FOR_CPU_US(400000, recurse(14))  // CALLS_RECURSE
}

TRACED void region(void) {
  flip_region_begin("part");
  FOR_CPU_US(200000, BUSY(100000))  // IN_REGION
  flip_region_end("part");
}

TRACED void forks(void) {
  FOR_CPU_US(100000, host())
  const pid_t child = fork();
  if (child == 0) {
    FOR_CPU_US(200000, shared())
    exit(0);
  }
  wait_for(child);
}

TRACED void sleeps(void) {
  for (int round = 0; round < 4; ++round) {
    usleep(100000);                  // ASLEEP
    FOR_CPU_US(50000, BUSY(100000))  // AWAKE
  }
}

int main(int argc, char** argv) {
  CASE(inlining)
  CASE(two_callers)
  CASE(recursion)
  CASE(region)
  CASE(forks)
  CASE(sleeps)
  return 1;
}
