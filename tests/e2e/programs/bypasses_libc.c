// Usage: bypasses_libc CASE. Forks, execs and exits in ways that run none of libc's handlers.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>

#include "phases.h"

UNTRACED static void work_in_child(pid_t child) {
  if (child == 0) _exit((after(), 3));
  printf("%d\n", wait_for(child));
}

UNTRACED static void bare_fork(void) { work_in_child(_Fork()); }
UNTRACED static void raw_clone(void) { work_in_child(syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL)); }

UNTRACED static void raw_clone3(void) {
  const struct clone_args arguments = {.exit_signal = SIGCHLD};
  const pid_t child = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (child < 0 && errno == ENOSYS) exit(77);
  work_in_child(child);
}

UNTRACED static int cloned(void* unused) { return after(), 3; }

UNTRACED static void clone_with_function(void) {
  static _Alignas(16) char stack[1 << 16];
  printf("%d\n", wait_for(clone(cloned, stack + sizeof stack, SIGCHLD, NULL)));
}

UNTRACED static void becomes_daemon(void) {
  const int out = dup(STDOUT_FILENO);
  REQUIRE(daemon(0, 0) == 0);
  after();
  char path[100] = "";
  REQUIRE(readlink("/proc/self/fd/1", path, sizeof path - 1) > 0);
  dprintf(out, "%s %s %d %d\n", get_current_dir_name(), path, getsid(0) == getpid(), dup(0));
}

UNTRACED static void raw_exit_group(void) { syscall(SYS_exit_group, (after(), 3)); }
UNTRACED static void raw_exit(void) { syscall(SYS_exit, (after(), 3)); }

UNTRACED static void* outlive(void* main_thread) {
  join((pthread_t)main_thread);
  raw_exit();
  return NULL;
}

UNTRACED static void raw_exit_of_two_threads(void) {
  start_thread(outlive, (void*)pthread_self());
  syscall(SYS_exit, 3);
}

UNTRACED static void raw_exec(void) {
  char* words[] = {program_invocation_name, "after", NULL};
  syscall(SYS_execve, words[0], words, environ);
}

UNTRACED int main(int argc, char** argv) {
  CASE(after);
  before();
  CASE(bare_fork);
  CASE(raw_clone);
  CASE(raw_clone3);
  CASE(clone_with_function);
  CASE(becomes_daemon);
  CASE(raw_exit_group);
  CASE(raw_exit);
  CASE(raw_exit_of_two_threads);
  CASE(raw_exec);
  return 1;
}
