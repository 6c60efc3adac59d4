// Programs for `flip ctl`, `flip top` and the same controls in the API.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <flip/flip.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "common.h"

TRACED unsigned long leaf(unsigned long value) {
  spin(5);
  return value * 31 + 7;
}

TRACED double other(double value) {
  spin(5);
  return value * 0.999 + 1;
}

TRACED unsigned long work(long calls) {
  unsigned long sum = 0;
  double real = 0;
  for (long i = 0; i < calls; ++i) {
    sum = leaf(sum);
    real = other(real);
  }
  return hash(sum, &real, sizeof real);
}

TRACED void burn(long ms) { burn_ms(ms); }

TRACED void step(long ms) {
  flip_phase_begin("a step");
  burn(ms);
  flip_phase_end("a step");
}

TRACED void touch(long pages) {
  char* memory = mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
  for (long i = 0; i < pages; ++i) memory[i * 4096] = 1;
}

// What leaf's entry sled holds.
static UNTRACED const char* sled(void) {
  const unsigned char* code = (const unsigned char*)leaf;
  if (code[0] == 0xe9) return "timed";
  return memmem(code, 5, "\x65\x48\xff", 3) != NULL ? "counted" : "off";
}

static UNTRACED long lines_starting(const char* path, const char* start) {
  FILE* file = fopen(path, "r");
  if (file == NULL) return -1;
  long count = 0;
  for (char line[256]; fgets(line, sizeof line, file) != NULL;)
    count += strncmp(line, start, strlen(start)) == 0;
  fclose(file);
  return count;
}

// Answers each line of its input with one line, and is blocked in between.
static UNTRACED void obey(void) {
  void* plugin = NULL;
  char verb[32];
  char word[4096];
  while (scanf("%31s %4095s", verb, word) == 2) {
    const long number = atol(word);
    if (strcmp(verb, "work") == 0) work(number);
    if (strcmp(verb, "burn") == 0) burn(number);
    if (strcmp(verb, "step") == 0) step(number);
    if (strcmp(verb, "touch") == 0) touch(number);
    if (strcmp(verb, "open") == 0) REQUIRE((plugin = dlopen(word, RTLD_NOW)) != NULL);
    if (strcmp(verb, "call") == 0) ((long (*)(long))dlsym(plugin, "one_run"))(number);
    if (strcmp(verb, "close") == 0) REQUIRE(dlclose(plugin) == 0);
    if (strcmp(verb, "sled") == 0) printf("%s", sled());
    if (strcmp(verb, "timers") == 0) printf("%ld", lines_starting("/proc/self/timers", "ID:"));
    if (strcmp(verb, "descriptor") == 0) printf("%d %d", dup(0), __libc_single_threaded);
    if (strcmp(verb, "fork") == 0) {
      const pid_t child = fork();
      if (child != 0) exit(wait_for(child));
      printf("%d", getpid());
    }
    puts("");
    fflush(stdout);
  }
  REQUIRE(!ferror(stdin));
}

static UNTRACED void say_ready(void) {
  puts("ready");
  fflush(stdout);
}

static UNTRACED int must_go_on(void) { return access("end", F_OK) != 0; }

static atomic_int ending;
static unsigned long right_result;

static void* check_results(void* rounds) {
  for (; !ending; ++*(long*)rounds) {
    REQUIRE(work(2000) == right_result);
    if (*(long*)rounds % 8 == 0) REQUIRE(usleep(200) == 0);
  }
  return NULL;
}

// Until the file "end" appears.
static void threads(void) {
  right_result = work(2000);
  pthread_t workers[4];
  long rounds[4] = {0};
  for (int i = 0; i < 4; ++i) workers[i] = start_thread(check_results, &rounds[i]);
  say_ready();
  while (must_go_on()) REQUIRE(usleep(10000) == 0);
  ending = 1;
  for (int i = 0; i < 4; ++i) join(workers[i]);
  tell("rounds", 1 + rounds[0] + rounds[1] + rounds[2] + rounds[3]);
  printf("%lx\n", right_result);
}

static void trickle(void) {
  say_ready();
  while (must_go_on()) {
    work(10);
    REQUIRE(usleep(2000) == 0);
  }
}

static void api(void) {
  work(1);
  flip_reset();
  errno = EDOM;
  tell("result", flip_set_target(0));
  work(10);
  tell("result", flip_pin("leaf", FLIP_TIER_TIMED));
  work(100);
  tell("result", flip_set_filter("no_other.filter"));
  work(1000);
  tell("result", flip_pin("nobody", FLIP_TIER_TIMED));
  tell("result", flip_pin("leaf", 7));
  tell("result", flip_set_target(-5));
  tell("result", flip_set_filter("missing.filter"));
  REQUIRE(errno == EDOM);
  tell("has_overhead", flip_estimated_overhead() >= 0);
}

static void api_switch(void) {
  tell("recording", flip_is_recording());
  work(1);
  flip_switch_on();
  tell("recording", flip_is_recording());
  work(10);
  flip_stop();
  flip_switch_off();
  flip_start();
  tell("recording", flip_is_recording());
  work(100);
  flip_switch_on();
  work(1000);
}

#ifdef WITH_MPI
static void messages(void) {
  MPI_Init(NULL, NULL);
  int rank;
  int value = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 5; ++i) {
    if (i == 3) flip_reset();
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
#endif

int main(int argc, char** argv) {
  CASE(obey)
  CASE(threads)
  CASE(trickle)
  CASE(api)
  CASE(api_switch)
#ifdef WITH_MPI
  CASE(messages)
#endif
  return 2;
}
