// What a trace must get right outside MPI.

#include <flip/flip.h>
#include <setjmp.h>
#include <sys/resource.h>

#include "common.h"

TRACED void leaf(void) { spin(1); }

TRACED void leaves(long count) {
  for (long i = 0; i < count; ++i) leaf();
}

TRACED void nap(void) {
  tell("before_us", clock_us(CLOCK_REALTIME));
  usleep(20000);
  tell("after_us", clock_us(CLOCK_REALTIME));
}

static jmp_buf landing;
TRACED void jumper(void) { longjmp(landing, 1); }

TRACED void story(void) {
  leaf();
  flip_region_begin("a region");
  nap();
  flip_region_end("a region");
  if (setjmp(landing) == 0) jumper();
  flip_stop();
  leaves(5);
  flip_start();
  leaf();
}

TRACED void* worker(void* count) {
  leaves((long)count);
  return NULL;
}

TRACED void threads(void) {
  const pthread_t first = start_thread(worker, (void*)rounds_or(300));
  const pthread_t second = start_thread(worker, (void*)rounds_or(300));
  join(first);
  join(second);
  for (int i = 0; i < 3; ++i) join(start_thread(worker, (void*)10));
}

TRACED void opener(void) { flip_region_begin("outliving"); }

TRACED void unnested(void) {
  opener();
#pragma omp parallel num_threads(2)
  leaf();
  flip_region_end("outliving");
}

TRACED void replaced(void) { leaves(7); }

TRACED void family(void) {
  leaves(2);
  const pid_t child = fork();
  if (child == 0) {
    leaves(3);
    execl("/proc/self/exe", "traced", "replaced", NULL);
  }
  REQUIRE(wait_for(child) == 0);
  leaves(10);
}

TRACED void crash(void) {
  leaves(4);
  abort();
}

TRACED void killed(void) {
  leaves(4);
  flip_snapshot();
  raise(SIGKILL);
}

TRACED void flood(void) { leaves(rounds_or(20000)); }

TRACED void no_space(void) {
  const struct rlimit limit = {30000, 30000};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  flood();
}

static INLINED void meet(const char* own_file, const char* awaited_file) {
  fclose(fopen(own_file, "w"));
  while (access(awaited_file, F_OK) != 0) usleep(1000);
}

TRACED void begins_in_gap(void) {
  meet("flooded", "writer_runs");
  flip_snapshot();
  leaves(6);
}

// The test holds up the trace's writer meanwhile.
TRACED void stalled(void) {
  meet("ready", "writer_stands");
  flood();
  begins_in_gap();
  replaced();
}

int main(int argc, char** argv) {
  CASE(story)
  CASE(threads)
  CASE(unnested)
  CASE(family)
  CASE(replaced)
  CASE(crash)
  CASE(killed)
  CASE(flood)
  CASE(no_space)
  CASE(stalled)
  return 1;
}
