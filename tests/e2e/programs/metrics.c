// Cases whose page faults, CPU time and energy are known.

#define _GNU_SOURCE
#include <fcntl.h>
#include <flip/flip.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common.h"

#ifdef WITH_PAPI
#include <papi.h>
#endif

TRACED void leaf(void) { __asm__ volatile(""); }

TRACED void touch(long pages) {
  const long page = sysconf(_SC_PAGESIZE);
  volatile char* memory =
      mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  madvise((void*)memory, pages * page, MADV_NOHUGEPAGE);
  for (long i = 0; i < pages; ++i) memory[i * page] = 1;
  munmap((void*)memory, pages * page);
}

TRACED void* worker(void* unused) {
  flip_region_begin("workers");
  touch(500);
  flip_region_end("workers");
  return NULL;
}

TRACED void recurse(int depth) {
  touch(100);
  if (depth > 1) recurse(depth - 1);
  __asm__ volatile("");
}

UNTRACED static void touches_pages(void) {
  flip_region_begin("outer");
  touch(1000);
  flip_region_begin("=inner, \"quoted\"");
  touch(2000);
  flip_region_end("=inner, \"quoted\"");
  flip_region_end("outer");
  recurse(10);
  for (int round = 0; round < 2; ++round) {
    const pthread_t first = start_thread(worker, NULL);
    join(start_thread(worker, NULL));
    join(first);
  }
}

UNTRACED static void stops_recording(void) {
  touch(1000);
  flip_stop();
  touch(2000);
  flip_start();
  touch(500);
}

static pthread_barrier_t turn;

// It makes no call that FLIP sees between the stages.
TRACED void* touch_in_stages(void* unused) {
  const long page = sysconf(_SC_PAGESIZE);
  volatile char* memory = mmap(NULL, 700 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  madvise((void*)memory, 700 * page, MADV_NOHUGEPAGE);
  for (long pages = 100; pages <= 400; pages *= 2) {
    for (long i = 0; i < pages; ++i, memory += page) *memory = 1;
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
  }
  return NULL;
}

UNTRACED static void stops_another_thread(void) {
  pthread_barrier_init(&turn, NULL, 2);
  const pthread_t thread = start_thread(touch_in_stages, NULL);
  for (int stage = 0; stage < 3; ++stage) {
    pthread_barrier_wait(&turn);
    if (stage == 0) flip_stop();
    if (stage == 1) {
      join(start_thread(worker, NULL));
      usleep(200000);
      flip_start();
    }
    pthread_barrier_wait(&turn);
  }
  join(thread);
}

// Thousands of call paths, for which FLIP needs new pages.
#define BRANCH(name, callee)       \
  TRACED void name##_left(void) {  \
    callee();                      \
    leaf();                        \
  }                                \
  TRACED void name##_right(void) { \
    callee();                      \
    leaf();                        \
  }                                \
  TRACED void name(void) {         \
    name##_left();                 \
    name##_right();                \
    leaf();                        \
  }
BRANCH(level1, leaf)
BRANCH(level2, level1)
BRANCH(level3, level2)
BRANCH(level4, level3)
BRANCH(level5, level4)
BRANCH(level6, level5)
BRANCH(level7, level6)
BRANCH(level8, level7)
BRANCH(level9, level8)

TRACED void touch_nothing(void) {
  level9();
  burn_ms(40);
  flip_snapshot();
}

UNTRACED static void makes_flip_work(void) {
  burn_ms(1);  // Its own code and clock are then in memory.
  touch_nothing();
}

TRACED void hot(void) { __asm__ volatile(""); }

UNTRACED static void calls_a_hot_function(void) {
  touch(1000);
  for (long left = rounds_or(3000000); left > 0; --left) hot();
}

TRACED void* brief(void* unused) { return NULL; }

UNTRACED static void starts_short_threads(void) {
  for (int i = 0; i < 4000; ++i) {
    join(start_thread(brief, NULL));
    if (i == 600) tell_resident_kb();
  }
  tell_resident_kb();
}

TRACED void in_child(void) { touch(3000); }
TRACED void in_parent(pid_t child) {
  REQUIRE(wait_for(child) == 0);
  touch(2000);
}

UNTRACED static void forks(void) {
  REQUIRE(wait(NULL) == -1 && errno == ECHILD);
  const pid_t child = fork();
  if (child != 0) return in_parent(child);
  in_child();
}

TRACED void afterwards(void) { touch(1000); }

// Every number that FLIP may have used then stands for a file with something to read.
UNTRACED static void takes_every_descriptor(void) {
  enum { kDescriptors = 1100 };
  closefrom(3);
  const int file = open("/proc/self/exe", O_RDONLY);
  int last = file;
  while (last < kDescriptors && dup(file) == last + 1) ++last;
  leaf();
  afterwards();
  REQUIRE(lseek(file, 0, SEEK_CUR) == 0);
  for (int number = file; number <= last; ++number) REQUIRE(close(number) == 0);
}

UNTRACED static void leaves_no_descriptor(void) {
  const struct rlimit few = {16, 16};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &few) == 0);
  while (dup(0) >= 0) continue;
  join(start_thread(worker, NULL));
}

#ifdef WITH_PAPI
UNTRACED static void uses_papi(void) {
  REQUIRE(PAPI_is_initialized() == PAPI_NOT_INITED);
  PAPI_disable_component_by_name("sysdetect");
  int set = PAPI_NULL;
  long long faults = 0;
  REQUIRE(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT && PAPI_create_eventset(&set) == PAPI_OK);
  if (PAPI_add_named_event(set, "perf::PAGE-FAULTS") != PAPI_OK) return;
  REQUIRE(PAPI_start(set) == PAPI_OK);
  touch(4000);
  REQUIRE(PAPI_stop(set, &faults) == PAPI_OK);
  tell("faults", faults);
  PAPI_shutdown();
  afterwards();
}
#endif

// Shared with fake_papi.c.
struct Socket {
  atomic_long microjoules;
  atomic_long readings;
  pthread_barrier_t everyone;
};
static struct Socket* socket_state;

UNTRACED static void use_joules(long joules) {
  socket_state->microjoules += joules * 1000000;
  // The first reading may have begun too early, and only the third shows that the second is published.
  for (const long enough = socket_state->readings + 3; socket_state->readings < enough;) usleep(1000);
}

TRACED void* heat(void* leads) {
  flip_region_begin("heating");
  pthread_barrier_wait(&socket_state->everyone);
  for (int step = 0; leads != NULL && step < 10; ++step) use_joules(35);
  pthread_barrier_wait(&socket_state->everyone);
  flip_region_end("heating");
  return NULL;
}

// Two processes of two threads share a socket whose counter wraps at 100 J.
UNTRACED static void uses_energy(void) {
  const int file = open(getenv("FAKE_SOCKET"), O_RDWR);
  socket_state = mmap(NULL, sizeof *socket_state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  REQUIRE(socket_state != MAP_FAILED && pthread_barrier_init(&socket_state->everyone, &shared, 4) == 0);
  use_joules(20);
  flip_stop();
  use_joules(5);
  flip_start();
  const pid_t child = fork();
  const pthread_t thread = start_thread(heat, NULL);
  heat(child != 0 ? socket_state : NULL);
  join(thread);
  if (child != 0) REQUIRE(wait_for(child) == 0);
}

int main(int argc, char** argv) {
  CASE(touches_pages)
  CASE(stops_recording)
  CASE(stops_another_thread)
  CASE(makes_flip_work)
  CASE(calls_a_hot_function)
  CASE(starts_short_threads)
  CASE(forks)
  CASE(takes_every_descriptor)
  CASE(leaves_no_descriptor)
  CASE(uses_energy)
#ifdef WITH_PAPI
  CASE(uses_papi)
#endif
  return 1;
}
