// Timed calls of `leaf` through callers that are pinned to the counted tier.
#include <alloca.h>
#include <flip/flip.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "common.h"

#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

static volatile long sink;

static INLINED void count_only(const char* name) { REQUIRE(flip_pin(name, FLIP_TIER_COUNTED) == 0); }

TRACED void leaf(void) { ++sink; }

// Frames of one size, so that only a word above the nearest caller tells them apart.
TRACED void relay(void (*next)(void)) { next(); }
#define TEN(each, tens)                                                                             \
  each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) each(tens##6) \
      each(tens##7) each(tens##8) each(tens##9)
#define DEFINE(number) \
  TRACED void route##number(void) { relay(leaf), sink += number; }
#define LIST(number) {"route" #number, route##number, number},
TEN(DEFINE, 1);
TEN(DEFINE, 2);
static const struct {
  const char* name;
  void (*function)(void);
  int calls;
} routes[] = {TEN(LIST, 1) TEN(LIST, 2)};

UNTRACED static void many_routes(void) {
  count_only("relay");
  for (int i = 0; i < 20; ++i) count_only(routes[i].name);
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 20; ++i) {
      if (round < routes[i].calls) routes[i].function();
    }
  }
}

// Each case goes 3 times through `left` for each 7 times through `right`.
static void (*volatile step)(long);
TRACED void left(long argument) { step(argument), sink += 1; }
TRACED void right(long argument) { step(argument), sink += 2; }

static INLINED void take_turns(long rounds, long (*argument)(long)) {
  count_only("left");
  count_only("right");
  for (long i = 0; i < 10 * rounds; ++i) {
    void (*volatile side)(long) = i % 10 < 3 ? left : right;
    side(argument(i));
  }
}

// The unwritten part of its frame still holds the return addresses of the calls before.
TRACED void grows(long bytes) {
  volatile char* memory = alloca(bytes);
  __asm__ volatile("" : : "r"(memory));
  leaf();
}

TRACED void realigns(long bytes) {
  _Alignas(64) volatile char aligned[64];
  volatile char* memory = alloca(bytes);
  __asm__ volatile("" : : "r"(memory), "r"(aligned));
  grows(512 - bytes);
}

// The two frames trade their bytes, so `leaf` is always as deep, and finds old words where it looked before.
TRACED void trades(long bytes) {
  volatile char* memory = alloca(bytes);
  __asm__ volatile("" : : "r"(memory));
  void (*volatile side)(long) = bytes == 400 ? left : right;
  side(512 - bytes);
}

UNTRACED static void stale_words(void) {
  step = grows;
  const char* names[] = {"left", "right", "trades", "grows"};
  for (int i = 0; i < 4; ++i) count_only(names[i]);
  for (long i = 0; i < 1000; ++i) trades(i % 10 < 3 ? 400 : 112);
}

UNTRACED static long some_bytes(long i) { return 16 + i % 7 * 48; }
UNTRACED static void varying_frames(void) {
  step = realigns;
  count_only("realigns");
  count_only("grows");
  take_turns(100, some_bytes);
}

UNTRACED static long ever_other_bytes(long i) { return 16 + i % 200000 * 16; }
UNTRACED static void endless_sizes(void) {
  step = grows;
  count_only("grows");
  take_turns(4000, ever_other_bytes);
  // The deepest frames have touched these pages.
  grows(ever_other_bytes(199999));
  madvise((void*)(((unsigned long)__builtin_frame_address(0) & -4096UL) - (4 << 20)), (4 << 20) - 65536,
          MADV_DONTNEED);
  tell_resident_kb();
  take_turns(20000, ever_other_bytes);
  madvise((void*)(((unsigned long)__builtin_frame_address(0) & -4096UL) - (4 << 20)), (4 << 20) - 65536,
          MADV_DONTNEED);
  tell_resident_kb();
}

TRACED void descends(long depth) {
  if (depth > 0) {
    descends(depth - 1);
  } else {
    leaf();
  }
  ++sink;
}

UNTRACED static long some_depth(long i) { return i % 7 * 150; }
UNTRACED static void deep_recursion(void) {
  step = descends;
  count_only("descends");
  take_turns(100, some_depth);
}

TRACED void in_region(long i) {
  const char* name = i % 2 == 0 ? "even" : "odd";
  flip_region_begin(name);
  leaf();
  flip_region_end(name);
}

UNTRACED static long itself(long i) { return i; }
UNTRACED static void timed_regions(void) {
  step = in_region;
  count_only("in_region");
  take_turns(100, itself);
}

UNTRACED static void counted_regions(void) {
  const char* names[] = {"even", "odd"};
  for (int i = 0; i < 2; ++i) {
    flip_region_begin(names[i]);
    flip_region_end(names[i]);
    count_only(names[i]);
  }
  timed_regions();
}

static ucontext_t scheduler, coroutine;
TRACED void yields(long unused) {
  (void)unused;
  leaf();
  swapcontext(&coroutine, &scheduler);
  leaf();
}

// Each stack lies between unmapped pages, has a size of its own, and is gone before the next.
UNTRACED static void coroutines(void) {
  step = yields;
  const char* names[] = {"left", "right", "yields"};
  for (int i = 0; i < 3; ++i) count_only(names[i]);
  for (long i = 0; i < 500; ++i) {
    const size_t bytes = (16 + i % 5) << 12;
    char* memory = mmap(NULL, bytes + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED && mprotect(memory + 4096, bytes, PROT_READ | PROT_WRITE) == 0);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + 4096, .ss_size = bytes};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, (void (*)(void))(i % 10 < 3 ? left : right), 0);
    swapcontext(&scheduler, &coroutine);
    swapcontext(&scheduler, &coroutine);
    munmap(memory, bytes + 8192);
  }
}

// Long enough to be worth timing, were it not for the way there.
TRACED void dear_leaf(void) { spin(8000); }
TRACED void descends_far(long depth) {
  if (depth > 0) descends_far(depth - 1);
  for (long i = 0; depth == 0 && i < 100000; ++i) dear_leaf();
  ++sink;
}

UNTRACED static void dear_paths(void) {
  count_only("descends_far");
  descends_far(400);
}

static pthread_barrier_t meeting;
TRACED void is_demoted(long i) {
  leaf();
  for (int times = 0; i == 0 && times < 2; ++times) pthread_barrier_wait(&meeting);
}

UNTRACED static void* calls_demoted(void* unused) {
  take_turns(100, itself);
  return unused;
}

// The first call never reports its exit, and the later ones lie just where it did.
UNTRACED static void demoted_elsewhere(void) {
  step = is_demoted;
  pthread_t thread;
  pthread_barrier_init(&meeting, NULL, 2);
  REQUIRE(pthread_create(&thread, NULL, calls_demoted, NULL) == 0);
  pthread_barrier_wait(&meeting);
  count_only("is_demoted");
  pthread_barrier_wait(&meeting);
  pthread_join(thread, NULL);
}

#ifdef _OPENMP
TRACED void in_team(long unused) {
  (void)unused;
#pragma omp parallel num_threads(2)
  leaf();
}

UNTRACED static void timed_teams(void) {
  step = in_team;
  count_only("in_team");
  take_turns(50, itself);
}

UNTRACED static void time_only_leaf(void) {
  REQUIRE(flip_pin("leaf", FLIP_TIER_TIMED) == 0 && flip_set_target(0) == 0);
}

UNTRACED static void counted_teams(void) {
  time_only_leaf();
  timed_teams();
}

TRACED void in_nested_teams(long unused) {
#pragma omp parallel num_threads(2)
  in_team(unused);
}

UNTRACED static void nested_teams(void) {
  time_only_leaf();
  omp_set_max_active_levels(2);
  step = in_nested_teams;
  take_turns(25, itself);
}

// Workers run these tasks after their own share of the region.
TRACED void leaves_tasks(long unused) {
  (void)unused;
#pragma omp parallel num_threads(2)
#pragma omp master
  for (int i = 0; i < 2; ++i) {
#pragma omp task
    leaf();
  }
}

UNTRACED static void tasks_of_teams(void) {
  time_only_leaf();
  step = leaves_tasks;
  take_turns(50, itself);
}

TRACED void team_in_region(long i) {
  const char* name = i / 2 % 2 == 0 ? "even" : "odd";
  flip_region_begin(name);
  in_team(i);
  flip_region_end(name);
}

UNTRACED static void teams_in_regions(void) {
  time_only_leaf();
  step = team_in_region;
  take_turns(50, itself);
}
#endif

#ifdef WITH_MPI
TRACED void meets(long unused) {
  (void)unused;
  MPI_Barrier(MPI_COMM_WORLD);
}

UNTRACED static void barriers(void) {
  MPI_Init(NULL, NULL);
  step = meets;
  count_only("meets");
  take_turns(5, itself);
  MPI_Finalize();
}
#endif

int main(int argc, char** argv) {
  CASE(many_routes)
  CASE(stale_words)
  CASE(varying_frames)
  CASE(endless_sizes)
  CASE(deep_recursion)
  CASE(timed_regions)
  CASE(counted_regions)
  CASE(coroutines)
  CASE(dear_paths)
  CASE(demoted_elsewhere)
#ifdef _OPENMP
  CASE(timed_teams)
  CASE(counted_teams)
  CASE(nested_teams)
  CASE(tasks_of_teams)
  CASE(teams_in_regions)
#endif
#ifdef WITH_MPI
  CASE(barriers)
#endif
  return 2;
}
