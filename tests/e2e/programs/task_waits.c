// One thread waits for a task that the other runs. The first argument names the construct.
#include <omp.h>
#include <stdatomic.h>

#include "common.h"

static atomic_int begun[2];
static volatile unsigned long long two = 2;

// Each thread gets one task of two.
TRACED void work(void) {
  const int me = omp_get_thread_num();
  begun[me] = 1;
  while (!begun[1 - me]) usleep(100);
  if (me == 1) usleep(400000);
}

static void signed_loop(void) {
#pragma omp taskloop num_tasks(2)
  for (int i = 0; i < 2; ++i) work();
}

static void unsigned_loop(void) {
  const unsigned long long end = two;
#pragma omp taskloop num_tasks(2)
  for (unsigned long long i = 0; i < end; ++i) work();
}

static void reduction(void) {
  int sum = 0;
#pragma omp taskloop num_tasks(2) reduction(+ : sum)
  for (int i = 0; i < 2; ++i) {
    work();
    sum += i + 1;
  }
  REQUIRE(sum == 3);
}

static void dependence(void) {
#pragma omp task depend(out : two)
  work();
  work();
#pragma omp taskwait depend(in : two)
}

static int run_case(int argc, char** argv) {
  CASE(signed_loop)
  CASE(unsigned_loop)
  CASE(reduction)
  CASE(dependence)
  return 1;
}

int main(int argc, char** argv) {
#pragma omp parallel num_threads(2)
#pragma omp master
  REQUIRE(run_case(argc, argv) == 0);
  return 0;
}
