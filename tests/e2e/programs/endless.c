// Runs until it is killed: two busy threads, and one that is blocked from the start.
#include "common.h"

TRACED void leaf(void) { spin(20); }

TRACED void main_loop(void) {
  for (;;) leaf();
}

TRACED void worker_loop(void) {
  for (;;) leaf();
}

TRACED void wait_forever(void) {
  for (;;) pause();
}

TRACED void* worker(void* unused) {
  worker_loop();
  return NULL;
}

TRACED void* sleeper(void* unused) {
  wait_forever();
  return NULL;
}

int main(void) {
  start_thread(sleeper, NULL);
  start_thread(worker, NULL);
  main_loop();
}
