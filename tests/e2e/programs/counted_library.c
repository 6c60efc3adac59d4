// A library for hosts that FLIP cannot count in, or that load it in an unusual way.
#include "common.h"

TRACED void leaf(void) { spin(5); }

TRACED void work(long calls) {
  for (long i = 0; i < calls; ++i) leaf();
}

TRACED void* worker(void* calls) {
  work((long)calls);
  return NULL;
}

TRACED void work_on_threads(long calls) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) threads[i] = start_thread(worker, (void*)calls);
  for (int i = 0; i < 4; ++i) join(threads[i]);
}

__attribute__((constructor)) TRACED void library_init(void) { work(10); }
