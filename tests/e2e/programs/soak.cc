// Usage: soak SECONDS LIBONE. Everything at once, with its own tally of calls. Link with -rdynamic.
#include <dlfcn.h>
#include <sys/time.h>

#include "common.h"

constexpr int kWorkers = 8;
constexpr long kLeafCalls = 1000;
constexpr long kMemoryReadings = 20;
constexpr long kForkEveryUs = 250000;  // Each child leaves a file in the profile.

long one_loads;

static const char* plugin_path;
static long stop, rounds, plugin_calls, signals, briefs;

static INLINED void Add(long& tally) { __atomic_fetch_add(&tally, 1, __ATOMIC_RELAXED); }

TRACED void leaf() { spin(3); }

TRACED void branch() {
  for (long i = 0; i < kLeafCalls; ++i) leaf();
}

TRACED void thrower(int depth) {
  if (depth == 0) throw depth;
  thrower(depth - 1);
}

TRACED void catcher() {
  try {
    thrower(2);
  } catch (int) {
    leaf();
  }
}

TRACED void on_alarm(int) {
  Add(signals);
  leaf();
}

TRACED void use_plugin() {
  void* plugin = dlopen(plugin_path, RTLD_NOW);
  REQUIRE(plugin != nullptr);
  reinterpret_cast<long (*)(long)>(dlsym(plugin, "one_run"))(kLeafCalls);
  REQUIRE(dlclose(plugin) == 0);
  Add(plugin_calls);
}

TRACED void* worker(void*) {
  for (long round = 0; __atomic_load_n(&stop, __ATOMIC_RELAXED) == 0; ++round) {
    branch();
    catcher();
    if (round % 64 == 0) use_plugin();
    if (round % 16 == 0) raise(SIGALRM);
    Add(rounds);
  }
  return nullptr;
}

TRACED void* brief(void*) {
  branch();
  Add(briefs);
  return nullptr;
}

TRACED void fork_child() {
  const pid_t child = fork();
  if (child == 0) {
    branch();
    _exit(0);
  }
  REQUIRE(wait_for(child) == 0);
}

int main(int, char** argv) {
  const long duration_us = static_cast<long>(atof(argv[1]) * 1e6);
  plugin_path = argv[2];
  handle(SIGALRM, on_alarm, SA_RESTART);
  const itimerval often = {{0, 500}, {0, 500}};
  REQUIRE(setitimer(ITIMER_REAL, &often, nullptr) == 0);

  pthread_t workers[kWorkers];
  for (pthread_t& thread : workers) thread = start_thread(worker, nullptr);

  long forks = 0;
  long readings = 0;
  const long start = clock_us(CLOCK_MONOTONIC);
  while (readings < kMemoryReadings) {
    const long elapsed = clock_us(CLOCK_MONOTONIC) - start;
    join(start_thread(brief, nullptr));
    if (elapsed >= forks * kForkEveryUs) {
      fork_child();
      ++forks;
    }
    if (elapsed >= (readings + 1) * duration_us / kMemoryReadings) {
      tell_resident_kb();
      ++readings;
    }
  }

  Add(stop);
  for (const pthread_t thread : workers) join(thread);
  sigset_t all;
  block_all_signals(&all);

  const long branches = rounds + briefs + forks;
  tell("main", 1);
  tell("worker", kWorkers);
  tell("brief", briefs);
  tell("fork_child", forks);
  tell("branch", branches);
  tell("leaf", branches * kLeafCalls + rounds + signals);
  tell("catcher", rounds);
  tell("thrower", rounds * 3);
  tell("on_alarm", signals);
  tell("use_plugin", plugin_calls);
  tell("one_init", one_loads);
  tell("one_fini", one_loads);
  tell("one_run", plugin_calls);
  tell("one_leaf", plugin_calls * kLeafCalls);
}
