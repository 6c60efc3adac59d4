// Teams of two, whichever runtime starts them.
#include <omp.h>

#include "common.h"

TRACED void leaf(void) { spin(1); }
TRACED void burn(long ms) { burn_ms(ms); }

TRACED void solve(long ms) {
#pragma omp parallel num_threads(2)
  burn(ms);
  spin(1);
}

TRACED void first(void) { solve(30); }
TRACED void second(void) { solve(60); }

TRACED void two_paths(void) {
  first();
  second();
}

TRACED void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  solve(30);
  spin(1);
}

TRACED void league(void) {
#pragma omp teams num_teams(2) thread_limit(1)
  burn(30);
  spin(1);
}

TRACED void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single nowait
  for (int i = 0; i < 8; ++i) {
#pragma omp task
    burn(15);
  }
  spin(1);
}

// The time starts only when the worker has come this far, which can take long on a busy machine.
static INLINED void keep_worker_waiting(int stage, long us) {
  static volatile int workers_stage;
  if (omp_get_thread_num() != 0) {
    workers_stage = stage;
    return;
  }
  while (workers_stage < stage) usleep(1000);
  usleep(us);
}

// The worker waits 100 ms at the barrier and 200 ms at the end, and is then idle for 300 ms.
TRACED void waits(void) {
#pragma omp parallel num_threads(2)
  {
    keep_worker_waiting(1, 100000);
#pragma omp barrier
    keep_worker_waiting(2, 200000);
  }
  usleep(300000);
}

TRACED void tiny(void) {
  for (int i = 0; i < 200000; ++i) {
#pragma omp parallel num_threads(1)
    {
      leaf();
#pragma omp barrier
    }
  }
}

// Each construct reaches the runtime through another function.
TRACED void constructs(void) {
  omp_set_num_threads(2);
  long cells[100] = {0};
  long sum = 0;
#pragma omp parallel for schedule(dynamic, 3)
  for (int i = 0; i < 100; ++i) cells[i] += i;
#pragma omp parallel for schedule(monotonic : guided, 2)
  for (int i = 0; i < 100; i += 2) cells[i] += 2;
#pragma omp parallel for schedule(runtime)
  for (int i = 1; i < 100; i += 3) cells[i] *= 3;
#pragma omp parallel sections
  {
#pragma omp section
    cells[0] += 5;
#pragma omp section
    cells[1] += 7;
  }
#pragma omp parallel reduction(task, + : sum)
  {
#pragma omp task in_reduction(+ : sum)
    sum += 1000;
  }
#pragma omp parallel reduction(+ : sum)
  {
    int shared_once;
#pragma omp single copyprivate(shared_once)
    shared_once = 11;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; ++i) sum += cells[i] * shared_once;
#pragma omp taskgroup
    {
#pragma omp task
      leaf();
#pragma omp taskwait
    }
  }
  printf("%ld\n", sum);
}

int main(int argc, char** argv) {
  CASE(two_paths)
  CASE(nested)
  CASE(league)
  CASE(tasks)
  CASE(waits)
  CASE(tiny)
  CASE(constructs)
  return 1;
}
