// Small runs, whose events a tool should see in one order. The first argument names the case.
#include <flip/flip.h>
#include <semaphore.h>

#include "common.h"

TRACED void leaf() { spin(1); }

TRACED void throws() { throw 1; }
TRACED void passes_on() {
  throws();
  spin(1);
}
TRACED void catches() {
  try {
    passes_on();
  } catch (int) {
    leaf();
  }
  spin(1);
}

TRACED void tail_calls() { [[clang::musttail]] return leaf(); }

TRACED void opens() { flip_region_begin("step"); }
TRACED void closes() { flip_region_end("step"); }
TRACED void outlives() {
  opens();
  leaf();
  closes();
}

TRACED void stops() {
  flip_stop();
  leaf();
}
TRACED void starts() {
  flip_start();
  leaf();
}
TRACED void pauses() {
  stops();
  starts();
}

TRACED void unwanted() { leaf(); }

TRACED void on_signal(int) { leaf(); }
TRACED void signals() {
  handle(SIGUSR1, on_signal, 0);
  raise(SIGUSR1);
  leaf();
}

TRACED void shared(int in_handler) {
  if (in_handler == 0) raise(SIGUSR1);
  leaf();
}
TRACED void shares() {
  handle(SIGUSR1, shared, 0);
  shared(0);
}

TRACED pid_t forks() { return fork(); }
TRACED void forking() {
  const pid_t child = forks();
  if (child != 0) {
    REQUIRE(wait_for(child) == 0);
    return;
  }
  leaf();
  _exit(0);
}

UNTRACED static void moves(char* program) {
  REQUIRE(chdir("/") == 0);
  execl(program, program, "tail_calls", nullptr);
}

TRACED void forking_in_tool() { leaf(); }
TRACED void threading_in_tool() { burn_ms(100); }

static sem_t is_waiting;
TRACED void* waits(void*) {
  sem_post(&is_waiting);
  for (;;) pause();
}
TRACED void* quits(void*) { pthread_exit(nullptr); }
TRACED void exits() {
  join(start_thread(quits, nullptr));
  start_thread(waits, nullptr);
  sem_wait(&is_waiting);
  exit(0);
}

TRACED void naps() { usleep(1000); }
TRACED void lingers() {
  while (access("done", F_OK) != 0) naps();
}

// The checking tool takes 200 us for each call of it.
TRACED void dear() { spin(1); }
TRACED void works() { burn_ms(1); }
TRACED void pays() {
  for (long i = rounds_or(500); i > 0; --i) {
    dear();
    if (i % 10 == 0) works();
  }
}

// The files `knob` and `meter` stand in for a processor, on which two phases prefer different settings.
static INLINED long read_number(const char* path) {
  FILE* file = fopen(path, "r");
  long number = 0;
  REQUIRE(file != nullptr && fscanf(file, "%ld", &number) == 1 && fclose(file) == 0);
  return number;
}
static INLINED void use_energy(long best_setting) {
  const long setting = read_number("knob");
  printf("%ld ", setting);
  const long reading = (read_number("meter") + 1000000 * (1 + labs(setting - best_setting))) % 7000000;
  FILE* file = fopen("meter", "w");
  REQUIRE(file != nullptr && fprintf(file, "%ld\n", reading) > 0 && fclose(file) == 0);
}
TRACED void computes() {
  use_energy(3);
  burn_ms(20);
}
TRACED void streams() {
  use_energy(1);
  burn_ms(20);
}
UNTRACED static void iterates() {
  for (int step = 0; step < 5; ++step) {
    computes();
    streams();
    for (int i = 0; i < 1000; ++i) leaf();
  }
}

UNTRACED int main(int argc, char** argv) {
  CASE(catches)
  CASE(tail_calls)
  CASE(outlives)
  CASE(pauses)
  CASE(unwanted)
  CASE(signals)
  CASE(shares)
  CASE(forking)
  CASE(forking_in_tool)
  CASE(threading_in_tool)
  CASE(exits)
  CASE(lingers)
  CASE(pays)
  CASE(iterates)
  if (strcmp(argv[1], "moves") == 0) moves(argv[0]);
  return 1;
}
