// OpenMP's target constructs. The argument is a number of tiny kernels.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLER __attribute__((noinline, disable_tail_calls))

static double field[1000];

CALLER void scale(int device) {
#pragma omp target map(tofrom : field) device(device)
  for (int i = 0; i < 1000; ++i) field[i] += 1;
}

CALLER void tiny(void) {
#pragma omp target
  {
  }
}

CALLER void first(void) { tiny(); }
CALLER void second(void) { tiny(); }

CALLER void resident(void) {
#pragma omp target data map(to : field[0 : 100])
  {
#pragma omp target
    usleep(20000);
#pragma omp target update from(field[0 : 10])
  }
}

CALLER void in_team(void) {
#pragma omp parallel num_threads(2)
  tiny();
}

CALLER void team_one(void) { in_team(); }
CALLER void team_two(void) { in_team(); }

CALLER void on_host(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
  }
}

int main(int count, char** arguments) {
  for (int i = 0; i < 7; ++i) scale(i % 2);
  resident();
  for (long i = atol(arguments[count - 1]); i > 0; --i) {
    void (*volatile caller)(void) = i % 4 == 0 ? first : second;
    caller();
  }
  for (int i = 0; i < 30; ++i) {
    void (*volatile caller)(void) = i % 3 == 0 ? team_one : team_two;
    caller();
  }
  on_host();
  printf("%g\n", field[999]);
  fflush(stdout);
  if (fork() == 0) _exit(0);
  wait(NULL);
}
