// Tells how many mappings the process has while ROUNDS threads live.
#include "common.h"

static pthread_barrier_t meeting;

TRACED void* member(void* unused) {
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  return NULL;
}

int main(void) {
  const long count = rounds_or(10);
  pthread_barrier_init(&meeting, NULL, count + 1);
  for (long i = 0; i < count; ++i) start_thread(member, NULL);
  pthread_barrier_wait(&meeting);
  FILE* maps = fopen("/proc/self/maps", "r");
  long lines = 0;
  for (int letter; (letter = getc(maps)) != EOF;) lines += letter == '\n';
  tell("mappings", lines);
}
