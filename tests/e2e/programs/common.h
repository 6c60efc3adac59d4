// Shared by the test programs. Their stdout must not depend on FLIP; what varies goes to stderr as a fact.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// A function that the expected call tree names, at every optimisation level.
#ifdef __cplusplus
#define TRACED extern "C" __attribute__((noinline))
#else
#define TRACED __attribute__((noinline))
#endif
#define UNTRACED __attribute__((xray_never_instrument))
#define INLINED inline __attribute__((always_inline, xray_never_instrument))

#define REQUIRE(condition)                                                                     \
  do {                                                                                         \
    if (!(condition)) {                                                                        \
      dprintf(STDERR_FILENO, "%s:%d: %s (errno %d)\n", __FILE__, __LINE__, #condition, errno); \
      _exit(99);                                                                               \
    }                                                                                          \
  } while (0)

// In main: runs the function that the first argument names.
#define CASE(function)                               \
  if (argc > 1 && strcmp(argv[1], #function) == 0) { \
    function();                                      \
    return 0;                                        \
  }

static INLINED void spin(long steps) {
  for (long i = 0; i < steps; ++i) __asm__ volatile("");
}

static INLINED long clock_us(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Repeats `work` until the thread has used `us` of CPU time, however busy the machine is. It seldom asks the
// kernel for that time: a busy one may then end the thread's turn before the tick that would sample it.
#define FOR_CPU_US(us, work)                                                                   \
  for (long left_us = (us), end_us = clock_us(CLOCK_THREAD_CPUTIME_ID) + left_us; left_us > 0; \
       left_us = end_us - clock_us(CLOCK_THREAD_CPUTIME_ID)) {                                 \
    const long earliest_us = clock_us(CLOCK_MONOTONIC) + left_us;                              \
    do {                                                                                       \
      work;                                                                                    \
    } while (clock_us(CLOCK_MONOTONIC) < earliest_us);                                         \
  }

// Uses the time in the calling function itself.
static INLINED void burn_us(long us) { FOR_CPU_US(us, spin(20000)) }

static INLINED void burn_ms(long ms) { burn_us(ms * 1000); }

// ROUNDS in the environment makes a run longer.
static INLINED long rounds_or(long usual) {
  const char* text = getenv("ROUNDS");
  return text != NULL ? atol(text) : usual;
}

static INLINED void tell(const char* name, long value) {
  dprintf(STDERR_FILENO, "fact %s %ld\n", name, value);
}

// Leaves out mapped files, whose pages come and go.
static INLINED void tell_resident_kb(void) {
  FILE* file = fopen("/proc/self/status", "r");
  REQUIRE(file != NULL);
  long total = 0;
  char line[256];
  while (fgets(line, sizeof line, file) != NULL) {
    long kb;
    if (sscanf(line, "RssAnon: %ld", &kb) == 1 || sscanf(line, "RssShmem: %ld", &kb) == 1) total += kb;
  }
  fclose(file);
  tell("resident_kb", total);
}

static INLINED pthread_t start_thread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
  return thread;
}

static INLINED void* join(pthread_t thread) {
  void* result;
  REQUIRE(pthread_join(thread, &result) == 0);
  return result;
}

static INLINED int wait_for(pid_t child) {
  int status;
  REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
  return status;
}

static INLINED void handle(int signal_number, void (*handler)(int), int flags) {
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_handler = handler;
  action.sa_flags = flags;
  REQUIRE(sigaction(signal_number, &action, NULL) == 0);
}

static INLINED void use_signal_stack(void* memory, size_t size) {
  const stack_t stack = {.ss_sp = memory, .ss_flags = 0, .ss_size = size};
  REQUIRE(sigaltstack(&stack, NULL) == 0);
}

static INLINED void block_all_signals(sigset_t* all) {
  sigfillset(all);
  REQUIRE(pthread_sigmask(SIG_BLOCK, all, NULL) == 0);
}

// FNV-1a, for results that must be the same to the last bit.
static INLINED unsigned long hash(unsigned long seed, const void* data, size_t size) {
  for (size_t i = 0; i < size; ++i) seed = (seed ^ ((const unsigned char*)data)[i]) * 0x100000001b3;
  return seed;
}
