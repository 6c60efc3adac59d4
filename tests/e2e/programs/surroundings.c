// The program changes or inspects what FLIP shares with it: directory, descriptors and signals.
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "common.h"

TRACED void leaf(void) { spin(20); }

TRACED void work(void) {
  for (int i = 0; i < 100000; ++i) leaf();
  burn_ms(20);
}

UNTRACED static void changes_directory(void) {
  REQUIRE(mkdir("elsewhere", 0777) == 0 && chdir("elsewhere") == 0);
  work();
  REQUIRE(rmdir("../elsewhere") == 0);  // Fails if anything was written there.
}

UNTRACED static void reuses_descriptors(void) {
  enum { kDescriptors = 256 };
  closefrom(3);
  const int file = open("own-file", O_RDWR | O_CREAT | O_TRUNC, 0666);
  for (int number = file + 1; number < kDescriptors; ++number) REQUIRE(dup(file) == number);
  work();
  for (int number = file; number < kDescriptors; ++number) REQUIRE(lseek(number, 0, SEEK_END) == 0);
}

UNTRACED static void closes_standard_streams(void) {
  closefrom(0);
  for (int number = 0; number < 3; ++number) open("own-file", O_RDWR | O_CREAT | O_TRUNC, 0666);
  work();
}

UNTRACED static void counts_on_descriptor_numbers(void) {
  for (int number = 0; number < 2048; ++number) {
    if (fcntl(number, F_GETFD) != -1) printf("%d is open\n", number);
  }
  work();
  FOR_CPU_US(30000, REQUIRE(dup(0) == 3 && close(3) == 0))
}

UNTRACED static void blocks_signals(void) {
  sigset_t signals;
  block_all_signals(&signals);
  work();
  sigpending(&signals);
  for (int number = 1; number <= SIGRTMAX; ++number) {
    if ((number < 32 || number >= SIGRTMIN) && sigismember(&signals, number))
      printf("%d is pending\n", number);
  }
}

UNTRACED static void on_any_signal(int number) { dprintf(STDOUT_FILENO, "got signal %d\n", number); }

UNTRACED static void owns_signals(void) {
  for (int number = 1; number <= SIGRTMAX; ++number) signal(number, on_any_signal);
  work();
  raise(SIGTERM);
  raise(SIGPROF);
  signal(SIGTERM, SIG_IGN);
  raise(SIGTERM);
}

UNTRACED static void sleeps(void) {
  work();
  for (int i = 0; i < 100; ++i) {
    burn_us(200);
    REQUIRE(nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL) == 0);
    REQUIRE(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 20000}, NULL) == 0);
  }
  REQUIRE(poll(NULL, 0, 20) == 0);
}

// A thread of FLIP's that left these signals unblocked would die of them.
UNTRACED static void* send_signals(void* unused) {
  burn_ms(10);
  kill(getpid(), SIGUSR1);
  kill(getpid(), SIGTERM);
  return NULL;
}

UNTRACED static void waits_for_signals(void) {
  sigset_t all;
  block_all_signals(&all);
  work();
  REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){.tv_nsec = 5000000}) == -1 && errno == EAGAIN);
  const pthread_t sender = start_thread(send_signals, NULL);
  int number;
  REQUIRE(sigwait(&all, &number) == 0);
  printf("%d\n", number);
  printf("%d\n", sigwaitinfo(&all, NULL));
  join(sender);
}

UNTRACED static const char* describe(void (*handler)(int)) {
  if (handler == SIG_DFL) return "default";
  if (handler == SIG_IGN) return "ignored";
  return handler == on_any_signal ? "own" : "foreign";
}

UNTRACED static void* print_signal_state(void* unused) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number <= SIGRTMAX; ++number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0) continue;
    printf("%d: %s, flags %x, masks SIGUSR1 %d, blocked %d\n", number, describe(action.sa_handler),
           action.sa_flags, sigismember(&action.sa_mask, SIGUSR1), sigismember(&blocked, number));
  }
  stack_t stack;
  REQUIRE(sigaltstack(NULL, &stack) == 0);
  printf("signal stack: flags %x, size %zu\n", stack.ss_flags, stack.ss_size);
  return NULL;
}

UNTRACED static void queries_signals(void) {
  static char stack[100000];
  work();
  print_signal_state(NULL);
  join(start_thread(print_signal_state, NULL));

  puts(describe(signal(SIGTERM, on_any_signal)));
  puts(describe(signal(SIGABRT, SIG_IGN)));
  handle(SIGSEGV, on_any_signal, SA_NODEFER | SA_ONSTACK);
  handle(SIGBUS, on_any_signal, SA_RESETHAND);
  raise(SIGBUS);
  use_signal_stack(stack, sizeof stack);
  print_signal_state(NULL);

  puts(describe(signal(SIGTERM, SIG_DFL)));
  REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
  print_signal_state(NULL);
}

int main(int argc, char** argv) {
  CASE(changes_directory)
  CASE(reuses_descriptors)
  CASE(closes_standard_streams)
  CASE(counts_on_descriptor_numbers)
  CASE(blocks_signals)
  CASE(owns_signals)
  CASE(sleeps)
  CASE(waits_for_signals)
  CASE(queries_signals)
  return 1;
}
