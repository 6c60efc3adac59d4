// Eight threads share functions that are mostly tiny, but now and then run for long. So they change tier
// between an entry and its exit, by the doing of this thread or another.
#include "common.h"

enum { kThreads = 8 };

TRACED long leaf(long value) {
  spin(1);
  return value * 3 + 1;
}

TRACED long middle(long value, long repeats) {
  for (long i = 0; i < repeats; ++i) value = leaf(value) & 0xffffff;
  return value;
}

TRACED long outer(long value, long repeats) { return middle(value, repeats) + 1; }

TRACED void* worker(void* seed) {
  long value = (long)seed;
  for (long round = rounds_or(10); round > 0; --round) {
    for (int i = 0; i < 2000; ++i) value = outer(value, 1);
    value = outer(value, 8000);
  }
  return (void*)value;
}

int main(void) {
  pthread_t threads[kThreads];
  for (long i = 0; i < kThreads; ++i) threads[i] = start_thread(worker, (void*)i);
  for (int i = 0; i < kThreads; ++i) printf("%ld\n", (long)join(threads[i]));
}
