// Ranks whose threads have different roles. The first argument names the case.
#include <mpi.h>
#include <omp.h>

#include "common.h"

TRACED void kernel(void) { spin(1000); }
TRACED void serial(void) { usleep(100000); }

TRACED void* wait_for_work(void* gate) {
  pthread_barrier_wait(gate);
  return NULL;
}

// Three of four threads are idle nearly all the time.
static void hybrid(void) {
  for (int step = 0; step < 4; ++step) {
#pragma omp parallel num_threads(4)
    kernel();
    serial();
  }
}

static void pool(void) {
  pthread_barrier_t gate;
  pthread_barrier_init(&gate, NULL, 4);
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) threads[i] = start_thread(wait_for_work, &gate);
  for (int step = 0; step < 4; ++step) serial();
  pthread_barrier_wait(&gate);
  for (int i = 0; i < 3; ++i) join(threads[i]);
}

static void alone(void) { serial(); }

static int run_case(int argc, char** argv) {
  CASE(hybrid)
  CASE(pool)
  CASE(alone)
  return 1;
}

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  REQUIRE(run_case(argc, argv) == 0);
  return MPI_Finalize();
}
