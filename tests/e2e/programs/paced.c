// Programs that the kernel's tick alone would sample wrongly, and some that sampling events could harm.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common.h"

enum { kBeatUs = 4000 };

static long first_us, second_us;

TRACED void first(void) { spin(200); }
TRACED void second(void) { spin(200); }

#define MEASURED(sum, work)                                  \
  do {                                                       \
    const long begin_us = clock_us(CLOCK_THREAD_CPUTIME_ID); \
    work;                                                    \
    (sum) += clock_us(CLOCK_THREAD_CPUTIME_ID) - begin_us;   \
  } while (0)

static INLINED void repeat(void (*function)(void), int calls) {
  for (int i = 0; i < calls; ++i) function();
}

static INLINED void tell_times(void) {
  tell("first_us", first_us);
  tell("second_us", second_us);
}

static INLINED int in_first_half(void) { return clock_us(CLOCK_MONOTONIC) % kBeatUs < kBeatUs / 2; }

TRACED void keeps_beat(void) {
  while (first_us + second_us < 1500000) {
    MEASURED(first_us, while (in_first_half()) repeat(first, 100));
    MEASURED(second_us, while (!in_first_half()) repeat(second, 100));
  }
  tell_times();
}

static INLINED void do_both(int calls) {
  MEASURED(first_us, repeat(first, calls));
  MEASURED(second_us, repeat(second, calls));
}

TRACED void sleeps_to_beat(void) {
  while (first_us + second_us < 500000) {
    const long wake_us = (clock_us(CLOCK_MONOTONIC) / kBeatUs + 1) * kBeatUs + 200;
    const struct timespec wake = {wake_us / 1000000, wake_us % 1000000 * 1000};
    REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL) == 0);
    do_both(10000);
  }
  tell_times();
}

TRACED void* short_thread(void* none) {
  do_both(300);
  return none;
}

TRACED void short_threads(void) {
  while (first_us + second_us < 600000) REQUIRE(pthread_join(start_thread(short_thread, NULL), NULL) == 0);
  tell_times();
}

TRACED void sleeps(void) { usleep(500000); }

static INLINED int events_of_flip(void) {
  char command[100];
  snprintf(command, sizeof command, "exit $(ls -l /proc/%d/task/*/fd | grep -c perf_event)", getpid());
  return WEXITSTATUS(system(command));
}

static INLINED void await_event(void) {
  for (int round = 0; round < rounds_or(100) && events_of_flip() == 0; ++round) burn_ms(50);
  tell("events", events_of_flip());
}

TRACED void closes_descriptors(void) {
  await_event();
  DIR* own = opendir("/proc/self/fd");
  for (const struct dirent* entry; (entry = readdir(own)) != NULL;) puts(entry->d_name);
  closedir(own);
  closefrom(STDERR_FILENO + 1);
  tell("events", events_of_flip());
}

static INLINED void work_with_full_signal_queue(void) {
  REQUIRE(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
  burn_ms(400);
  tell("events", events_of_flip());
}

TRACED void fills_signal_queue(void) {
  await_event();
  work_with_full_signal_queue();
}

static volatile sig_atomic_t sigios;
TRACED void count_sigio(int signal) { ++sigios; }

TRACED void handles_sigio(void) {
  await_event();
  handle(SIGIO, count_sigio, 0);
  tell("events", events_of_flip());
  work_with_full_signal_queue();
  printf("%d\n", sigios);
}

TRACED void blocks_sigio(void) {
  await_event();
  sigset_t signals;
  block_all_signals(&signals);
  for (int round = 0; round < 100 && events_of_flip() > 0; ++round) burn_ms(10);
  burn_ms(600);
  tell("events", events_of_flip());
  work_with_full_signal_queue();
  sigpending(&signals);
  printf("%d\n", sigismember(&signals, SIGIO));
}

TRACED void dies_of_sigio(void) {
  await_event();
  int ends[2];
  REQUIRE(pipe(ends) == 0 && fcntl(ends[0], F_SETOWN, getpid()) == 0 &&
          fcntl(ends[0], F_SETFL, O_ASYNC) == 0);
  REQUIRE(write(ends[1], "", 1) == 1);
}

// With FLIP's signal, which libc would leave out.
static INLINED void mask_all(int how) {
  const unsigned long all = -1;
  REQUIRE(syscall(SYS_rt_sigprocmask, how, &all, NULL, sizeof all) == 0);
}

TRACED void execs_with_all_blocked(void) {
  await_event();
  mask_all(SIG_BLOCK);
  burn_ms(200);
  execlp("grep", "grep", "SigPnd", "/proc/self/status", NULL);
}

int main(int argc, char** argv) {
  CASE(keeps_beat)
  CASE(sleeps_to_beat)
  CASE(short_threads)
  CASE(sleeps)
  CASE(closes_descriptors)
  CASE(fills_signal_queue)
  CASE(handles_sigio)
  CASE(blocks_sigio)
  CASE(dies_of_sigio)
  CASE(execs_with_all_blocked)
  return 1;
}
