// Usage: tight_spots CASE. Signals, forks and exits at moments that leave FLIP no room.
#define _GNU_SOURCE
#include <execinfo.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "phases.h"

enum { kStackBytes = 1 << 20 };

UNTRACED static char* new_stack(void) {
  char* stack = mmap(NULL, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(stack != MAP_FAILED);
  return stack;
}

// As Go's threads do, whose stack is free for others before they exit.
UNTRACED static void* exit_on(void* stack) {
  __asm__ volatile("mov %0, %%rsp; mov $60, %%eax; mov $0, %%edi; syscall" : : "r"(stack));
  __builtin_unreachable();
}

UNTRACED static void exits_on_a_stack_that_it_gave_away(void) {
  char* stack = new_stack();
  join(start_thread(exit_on, stack + kStackBytes));
  for (int i = 0; i < kStackBytes; ++i) REQUIRE(stack[i] == 0);
}

static atomic_int leaver;

// The thread's variables go with the stack.
UNTRACED static void* unmap_and_exit(void* stack) {
  const unsigned long all = ~0UL;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
  syscall(SYS_set_tid_address, NULL);
  leaver = gettid();
  __asm__ volatile("syscall; mov $60, %%eax; xor %%edi, %%edi; syscall"
                   :
                   : "a"(SYS_munmap), "D"(stack), "S"((long)kStackBytes));
  __builtin_unreachable();
}

UNTRACED static void exits_on_a_stack_that_it_unmapped(void) {
  char* stack = new_stack();
  pthread_attr_t attributes;
  pthread_t thread;
  REQUIRE(pthread_attr_init(&attributes) == 0 && pthread_attr_setstack(&attributes, stack, kStackBytes) == 0);
  REQUIRE(pthread_create(&thread, &attributes, unmap_and_exit, stack) == 0);
  while (leaver == 0 || tgkill(getpid(), leaver, 0) == 0) usleep(1000);
  _exit(0);  // libc still lists the thread.
}

static char* signal_stack;
static char* main_frame;

UNTRACED static void tell_stack_and_mask(int number) {
  char* frame = __builtin_frame_address(0);
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  dprintf(STDOUT_FILENO, "%d: signal stack %d, own stack %d, blocked", number,
          (size_t)(frame - signal_stack) < kStackBytes, (size_t)(main_frame - frame) < kStackBytes);
  for (int other = 1; other <= SIGSYS; ++other) dprintf(STDOUT_FILENO, " %d", sigismember(&mask, other));
  dprintf(STDOUT_FILENO, "\n");
}

// The kernel builds all frames before the first handler runs.
UNTRACED static void raise_at_once(int first, int flags, int suspends) {
  const int numbers[] = {first, SIGUSR2, SIGALRM};
  sigset_t all, none;
  sigemptyset(&none);
  block_all_signals(&all);
  for (int i = 0; i < 3; ++i) handle(numbers[i], tell_stack_and_mask, flags), raise(numbers[i]);
  if (suspends) sigsuspend(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

UNTRACED static void takes_signals_at_once(void) {
  main_frame = __builtin_frame_address(0);
  raise_at_once(SIGSEGV, 0, 0);
  raise_at_once(SIGSEGV, SA_NODEFER, 0);
  use_signal_stack(signal_stack = new_stack(), kStackBytes);
  raise_at_once(SIGSEGV, SA_ONSTACK, 0);
  raise_at_once(SIGUSR1, SA_ONSTACK, 0);
  raise_at_once(SIGUSR1, SA_ONSTACK | SA_NODEFER | SA_RESETHAND, 1);
}

UNTRACED static void tell_depth(int number) {
  void* frames[100];
  dprintf(STDOUT_FILENO, "%d: %d frames\n", number, backtrace(frames, 100));
}

UNTRACED static void walks_its_stack_in_handlers(void) {
  const int numbers[] = {SIGSEGV, SIGTERM, SIGUSR1};
  for (int i = 0; i < 3; ++i) handle(numbers[i], tell_depth, SA_RESETHAND), raise(numbers[i]);
}

static atomic_int is_held, is_forking;

UNTRACED static void note_fork(void) { is_forking = 1; }

UNTRACED static void* fork_once(void* unused) {
  while (!is_held) usleep(1000);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  wait_for(child);
  return NULL;
}

// Flushing all streams holds a lock that fork() takes after its handlers, as it does malloc's.
UNTRACED static ssize_t raise_under_lock(void* unused, const char* bytes, size_t size) {
  is_held = 1;
  while (!is_forking) usleep(1000);
  usleep(50000);
  raise(SIGUSR1);
  return size;
}

UNTRACED static void interrupt_what_a_fork_waits_for(void (*handler)(int)) {
  handle(SIGUSR1, handler, 0);
  pthread_atfork(note_fork, NULL, NULL);
  const pthread_t thread = start_thread(fork_once, NULL);
  fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_under_lock}));
  fflush(NULL);
  join(thread);
}

UNTRACED static void fork_barely(int number) {
  const pid_t child = _Fork();
  if (child == 0) _exit(3);
  REQUIRE(WEXITSTATUS(wait_for(child)) == 3);
}

UNTRACED static void change_user(int number) { REQUIRE(syscall(SYS_setuid, getuid()) == 0); }

UNTRACED static void forks_in_a_handler(void) { interrupt_what_a_fork_waits_for(fork_barely); }
UNTRACED static void changes_user_in_a_handler(void) { interrupt_what_a_fork_waits_for(change_user); }

UNTRACED int main(int argc, char** argv) {
  before();
  CASE(exits_on_a_stack_that_it_gave_away);
  CASE(exits_on_a_stack_that_it_unmapped);
  CASE(takes_signals_at_once);
  CASE(walks_its_stack_in_handlers);
  CASE(forks_in_a_handler);
  CASE(changes_user_in_a_handler);
  return 1;
}
