// For the tests of `flip select`: a function that is inlined in one place only, and threads of unequal
// length.
#include <pthread.h>

#define KEEP __attribute__((noinline))

static _Thread_local volatile unsigned long sink;

KEEP void spin(long rounds) {
  for (long i = 0; i < rounds; ++i) sink = sink * 3 + 1;
}

static void step(void) { sink = sink + 1; }
static void (*volatile step_out_of_line)(void) = step;

static void only_inlined(void) { spin(1); }

KEEP void stepping(void) {
  for (int i = 0; i < 100000; ++i) step();
  only_inlined();
}

KEEP void chatty(void) {
  for (int i = 0; i < 2000; ++i) sink = sink * 3 + 1;
}

KEEP void brief(void) { sink = sink + 1; }

KEEP void* chatty_thread(void* result) {
  for (int i = 0; i < 10000; ++i) chatty();
  return result;
}

KEEP void* brief_thread(void* result) {
  for (int i = 0; i < 100; ++i) brief();
  return result;
}

static pthread_barrier_t all_started;

// A thread that starts after another has ended would continue its record.
KEEP void* start(void* is_chatty) {
  pthread_barrier_wait(&all_started);
  return is_chatty ? chatty_thread(0) : brief_thread(0);
}

int main(int argc, char** argv) {
  pthread_t threads[2];
  const int count = argc > 1 ? 2 : 0;
  pthread_barrier_init(&all_started, 0, 2);
  for (int i = 0; i < count; ++i) pthread_create(&threads[i], 0, start, i == 0 ? argv : 0);
  step_out_of_line();
  stepping();
  spin(60000000);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], 0);
}
