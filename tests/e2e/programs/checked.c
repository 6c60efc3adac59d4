// For sanitizers and Valgrind: sound work with threads, signals and a child, and then the fault that is
// named.
#include <limits.h>

#include "common.h"

static volatile sig_atomic_t signals;
static long shared;
static char* volatile block;

TRACED void leaf(void) { spin(10); }

TRACED void work(void) {
  for (int i = 0; i < 100000; ++i) leaf();
  burn_ms(10);
}

TRACED void* worker(void* unused) {
  work();
  return NULL;
}

TRACED void on_signal(int signal_number) { ++signals; }

TRACED void overflows(void) {
  block = malloc(8);
  block[8] = 1;
  free(block);
}

TRACED void* leaker(void* unused) {
  for (int i = 0; i < 10; ++i) block = malloc(123);
  return NULL;
}

TRACED void leaks(void) { join(start_thread(leaker, NULL)); }

static int has_written;

TRACED void* racer(void* unused) {
  ++shared;
  __atomic_store_n(&has_written, 1, __ATOMIC_RELAXED);
  return NULL;
}

TRACED void races(void) {
  const pthread_t thread = start_thread(racer, NULL);
  while (!__atomic_load_n(&has_written, __ATOMIC_RELAXED)) sched_yield();
  ++shared;
  join(thread);
  tell("shared", shared);
}

TRACED void reads_garbage(void) {
  block = malloc(8);
  if (block[3] == 42) tell("lucky", 1);
  free(block);
}

TRACED void wraps(void) {
  volatile int number = INT_MAX;
  number = number + 1;
}

TRACED void crashes(void) { *(volatile char*)8 = 0; }

TRACED void aborts(void) { abort(); }

int main(int argc, char** argv) {
  const pthread_t threads[] = {start_thread(worker, NULL), start_thread(worker, NULL)};
  work();
  join(threads[0]);
  join(threads[1]);

  handle(SIGTERM, on_signal, 0);
  raise(SIGTERM);
  struct sigaction action;
  REQUIRE(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  printf("%d signals, child %d\n", signals, wait_for(child));
  fflush(stdout);

  CASE(overflows);
  CASE(leaks);
  CASE(races);
  CASE(reads_garbage);
  CASE(wraps);
  CASE(crashes);
  CASE(aborts);
}

#ifdef OWN_ASAN_OPTIONS
UNTRACED const char* __asan_default_options(void) { return "exitcode=42"; }
#endif
