// Every way to start another process. The parent works before and after.
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>

#include "common.h"

static char* program;

TRACED void leaf(void) { spin(20); }

static INLINED void work(void) {
  for (int i = 0; i < 50000; ++i) leaf();
}

TRACED void before(void) { work(); }
TRACED void in_child(void) { work(); }
TRACED void after(void) { work(); }

UNTRACED static void finish(int status) {
  printf("%x\n", status);
  after();
}

UNTRACED static void as_child(void) {
  in_child();
  exit(7);
}

UNTRACED static void forked(void) {
  before();
  const pid_t child = fork();
  if (child == 0) as_child();
  finish(wait_for(child));
}

TRACED void* child_worker(void* unused) {
  in_child();
  return NULL;
}

UNTRACED static void forked_twice(void) {
  before();
  const pid_t child = fork();
  if (child == 0) {
    join(start_thread(child_worker, NULL));
    const pid_t grandchild = fork();
    if (grandchild == 0) as_child();
    exit(WEXITSTATUS(wait_for(grandchild)));
  }
  finish(wait_for(child));
}

static int stop;

TRACED void busy(void) { spin(20); }

TRACED void* worker(void* unused) {
  long calls = 0;
  do {
    busy();
    ++calls;
  } while (!__atomic_load_n(&stop, __ATOMIC_RELAXED));
  return (void*)calls;
}

UNTRACED static void forked_among_threads(void) {
  const pthread_t threads[] = {start_thread(worker, NULL), start_thread(worker, NULL)};
  for (int i = 0; i < 4; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      in_child();
      _exit(i);
    }
    printf("%x\n", wait_for(child));
  }
  __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
  tell("busy", (long)join(threads[0]) + (long)join(threads[1]));
}

// Until it calls exec or _exit, the child uses the parent's memory, FLIP's included.
UNTRACED static void vforked(void) {
  before();
  for (volatile int i = 0; i < 2; ++i) {
    const pid_t child = vfork();
    if (child == 0) {
      leaf();
      if (i == 0) execl(program, program, "as_child", NULL);
      _exit(5);
    }
    finish(wait_for(child));
  }
}

UNTRACED static void replaced(void) {
  before();
  execv(program, (char*[]){program, "as_child", NULL});
}

UNTRACED static void replaced_without_flip(void) {
  before();
  execle("/bin/sh", "sh", "-c", "echo replaced", NULL, (char*[]){NULL});
}

UNTRACED static void failed_exec(void) {
  before();
  execlp("/nonexistent/program", "program", NULL);
  finish(errno);
}

UNTRACED static void through_shell(void) {
  before();
  setenv("PROGRAM", program, 1);
  finish(system("\"$PROGRAM\" as_child"));
}

UNTRACED static void spawned(void) {
  before();
  pid_t child;
  REQUIRE(posix_spawn(&child, program, NULL, NULL, (char*[]){program, "as_child", NULL}, environ) == 0);
  finish(wait_for(child));
}

// The lock lasts as long as any copy of its descriptor, so FLIP's thread in the child must hold none.
UNTRACED static void forked_with_a_lock(void) {
  for (int i = 0; i < 20; ++i) {
    int closed[2];
    const int locked = open("lock", O_CREAT | O_RDWR, 0600);
    REQUIRE(pipe(closed) == 0 && flock(locked, LOCK_EX | LOCK_NB) == 0);
    const pid_t child = fork();
    close(locked);
    if (child == 0) {
      REQUIRE(write(closed[1], "x", 1) == 1);
      leaf();
      _exit(0);
    }
    char byte;
    REQUIRE(read(closed[0], &byte, 1) == 1);
    const int again = open("lock", O_RDWR);
    puts(flock(again, LOCK_EX | LOCK_NB) == 0 ? "released" : "still locked");
    close(again);
    close(closed[0]);
    close(closed[1]);
    REQUIRE(wait_for(child) == 0);
  }
}

enum { kForksInHandler = 40 };
static volatile sig_atomic_t forks;
static volatile sig_atomic_t is_child;

UNTRACED static void fork_on_alarm(int signal_number) {
  const pid_t child = fork();
  is_child = child == 0;
  if (is_child) return;
  printf("%x\n", wait_for(child));
  if (++forks < kForksInHandler) ualarm(200, 0);
}

TRACED void interrupted(void) { __asm__ volatile(""); }
TRACED void after_handler(void) { leaf(); }

// The loop spends most of its time in FLIP, and that is where each child returns to.
UNTRACED static void forked_in_a_handler(void) {
  setbuf(stdout, NULL);
  handle(SIGALRM, fork_on_alarm, 0);
  ualarm(200, 0);
  long calls = 0;
  for (; forks < kForksInHandler && !is_child; ++calls) interrupted();
  after_handler();
  if (!is_child) tell("interrupted", calls);
}

int main(int argc, char** argv) {
  program = argv[0];
  CASE(as_child)
  CASE(forked)
  CASE(forked_twice)
  CASE(forked_among_threads)
  CASE(vforked)
  CASE(replaced)
  CASE(replaced_without_flip)
  CASE(failed_exec)
  CASE(through_shell)
  CASE(spawned)
  CASE(forked_with_a_lock)
  CASE(forked_in_a_handler)
  return 1;
}
