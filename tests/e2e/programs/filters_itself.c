// Usage: filters_itself CASE. Each installs a seccomp filter that kills for any system call that it does not
// need.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <flip/flip.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "phases.h"

#define ON(name, action) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) ON(name, SECCOMP_RET_ALLOW)
#define KILL(name) ON(name, SECCOMP_RET_KILL_PROCESS)
#define FILTER(otherwise, ...)                                                            \
  static struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), __VA_ARGS__, \
                                      BPF_STMT(BPF_RET | BPF_K, otherwise)};              \
  const struct sock_fprog filter = {sizeof code / sizeof *code, code}
#define ONLY(...) FILTER(SECCOMP_RET_KILL_PROCESS, ALLOW(write), ALLOW(exit_group), __VA_ARGS__)

UNTRACED static void work(void) {
  flip_region_begin("late");
  after();
  flip_region_end("late");
  flip_stop();
  flip_start();
  flip_snapshot();
  REQUIRE(write(STDOUT_FILENO, "done\n", 5) == 5);
}

UNTRACED static void by_prctl(void) {
  ONLY(ALLOW(prctl));
  for (int i = 0; i < 2; ++i) REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  work();
}

UNTRACED static void by_library(void) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
  const int allowed[] = {SCMP_SYS(write), SCMP_SYS(exit_group), SCMP_SYS(brk)};
  for (int i = 0; i < 3; ++i) REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0);
  REQUIRE(seccomp_load(filter) == 0);
  work();
}

UNTRACED static void strict(void) {
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL) == 0);
  work();
  syscall(SYS_exit, 3);
}

UNTRACED static void without_clock(void) {
  REQUIRE(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
  work();
}

static atomic_int started, finished, is_filtered;

UNTRACED static void* worker(void* unused) {
  ++started;
  while (!is_filtered) leaf();
  after();
  ++finished;
  for (;;) leaf();
}

UNTRACED static void all_threads(void) {
  ONLY(ALLOW(rt_sigreturn), ALLOW(rt_sigprocmask), ALLOW(futex));
  for (int i = 0; i < 2; ++i) start_thread(worker, NULL);
  while (started < 2) usleep(100);
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
  is_filtered = 1;
  while (finished < 2) spin(1000);
  work();
}

UNTRACED static void on_signal(int number) { work(); }

UNTRACED static void* signalled_thread(void* unused) {
  raise(SIGUSR1);
  return NULL;
}

// Only what glibc itself needs for these.
UNTRACED static void threads_forks_and_signals(void) {
  ONLY(ALLOW(clone), ALLOW(clone3), ALLOW(mmap), ALLOW(mprotect), ALLOW(munmap), ALLOW(madvise), ALLOW(brk),
       ALLOW(getrandom), ALLOW(rseq), ALLOW(set_robust_list), ALLOW(futex), ALLOW(exit), ALLOW(wait4),
       ALLOW(getpid), ALLOW(gettid), ALLOW(tgkill), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask),
       ALLOW(rt_sigreturn));
  handle(SIGUSR1, on_signal, SA_RESETHAND);
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
  join(start_thread(signalled_thread, NULL));
  const pid_t child = fork();
  if (child == 0) _exit((work(), 0));
  REQUIRE(wait_for(child) == 0);
  raise(SIGTERM);
}

UNTRACED static void starts_programs(void) {
  FILTER(SECCOMP_RET_ALLOW, KILL(timer_create), KILL(membarrier));
  char* words[] = {program_invocation_name, "work", NULL};
  char* copied[] = {NULL, NULL};
  if (getenv("LD_PRELOAD") != NULL) REQUIRE(asprintf(copied, "LD_PRELOAD=%s", getenv("LD_PRELOAD")) > 0);
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
  pid_t child;
  REQUIRE(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0 && wait_for(child) == 0);
  REQUIRE(posix_spawn(&child, words[0], NULL, NULL, words, copied) == 0 && wait_for(child) == 0);
  execve(words[0], words, copied);
}

UNTRACED static void opens_a_plugin(void) {
  FILTER(SECCOMP_RET_ALLOW, KILL(mremap), KILL(munlock));
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
  void* plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  REQUIRE(plugin != NULL && dlclose(plugin) == 0);
  work();
}

UNTRACED static void only_probes(void) {
  seccomp_release(seccomp_init(SCMP_ACT_ALLOW));
  REQUIRE(seccomp_api_get() > 1);
  after();
}

UNTRACED static void is_refused(void) {
  const struct sock_fprog empty = {0, NULL};
  REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &empty) == -1 && errno == EINVAL);
  after();
  raise(SIGTERM);
}

int main(int argc, char** argv) {
  CASE(work);
  flip_region_begin("early");
  before();
  flip_region_end("early");
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CASE(by_prctl);
  CASE(by_library);
  CASE(strict);
  CASE(without_clock);
  CASE(all_threads);
  CASE(threads_forks_and_signals);
  CASE(starts_programs);
  CASE(opens_a_plugin);
  CASE(only_probes);
  CASE(is_refused);
  return 1;
}
