// Ways to end a process on purpose, other than returning from main.
#include <semaphore.h>

#include "common.h"

static sem_t running;

TRACED void leaf(void) { spin(20); }

TRACED void work(void) {
  for (int i = 0; i < 100000; ++i) leaf();
}

TRACED void on_exit_called(void) {
  leaf();
  dprintf(STDOUT_FILENO, "handler ran\n");
}

TRACED void busy(void) { spin(1); }

TRACED void* endless(void* unused) {
  for (int i = 0; i < 1000; ++i) busy();
  sem_post(&running);
  for (;;) busy();
}

TRACED void* exiter(void* unused) {
  sem_wait(&running);
  work();
  exit(4);
}

UNTRACED static void from_worker(void) {
  atexit(on_exit_called);
  start_thread(endless, NULL);
  join(start_thread(exiter, NULL));
}

UNTRACED static void immediate(void) {
  atexit(on_exit_called);
  work();
  puts("never flushed");
  _exit(5);
}

UNTRACED static void immediate_c99(void) {
  work();
  _Exit(6);
}

UNTRACED static void quick(void) {
  at_quick_exit(on_exit_called);
  work();
  quick_exit(7);
}

int main(int argc, char** argv) {
  sem_init(&running, 0, 0);
  CASE(from_worker)
  CASE(immediate)
  CASE(immediate_c99)
  CASE(quick)
  return 1;
}
