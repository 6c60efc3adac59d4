// Usage: deaths DEATH [HANDLER]. One thread dies while another waits.
#include <semaphore.h>
#include <sys/resource.h>

#include "common.h"

static sem_t waiting;

TRACED void leaf(void) { spin(20); }

TRACED void wait_forever(void) {
  // Bound at start-up: a thread that is stopped in the loader's lazy binding has no known callers.
  int (*volatile wait_for_signal)(void) = pause;
  burn_ms(20);
  sem_post(&waiting);
  for (;;) wait_for_signal();
}

TRACED void* bystander(void* unused) {
  sigset_t all;
  block_all_signals(&all);
  wait_forever();
  return NULL;
}

TRACED void overflow(void) {
  volatile char frame[2048];
  frame[0] = 1;
  overflow();
  frame[1] = frame[0];
}

TRACED void doomed(const char* death) {
  for (int i = 0; i < 100000; ++i) leaf();
  sem_wait(&waiting);
  if (strcmp(death, "sigterm") == 0) kill(getpid(), SIGTERM);
  if (strcmp(death, "segfault") == 0) *(volatile int*)8 = 1;
  if (strcmp(death, "abort") == 0) abort();
  if (strcmp(death, "overflow") == 0) {
    REQUIRE(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    overflow();
  }
}

static const char* handler;

TRACED void on_death(int signal_number, siginfo_t* info, void* context) {
  const long address = (long)info->si_addr;
  dprintf(STDOUT_FILENO, "signal %d, code %d, address %d\n", signal_number, info->si_code, address == 8);
  if (strcmp(handler, "exits") == 0) _exit(9);
  if (strcmp(handler, "restores_default") == 0) signal(signal_number, SIG_DFL);
  if (strcmp(handler, "returns") != 0) raise(signal_number);
}

UNTRACED static void install_handler(void) {
  static char stack[128 * 1024];
  use_signal_stack(stack, sizeof stack);
  struct sigaction action = {.sa_sigaction = on_death, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  if (strcmp(handler, "resethand") == 0) action.sa_flags |= SA_RESETHAND;
  REQUIRE(sigaction(SIGTERM, &action, NULL) == 0);
  REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
  REQUIRE(sigaction(SIGABRT, &action, NULL) == 0);
}

int main(int argc, char** argv) {
  sem_init(&waiting, 0, 0);
  handler = argv[2];
  if (handler != NULL) install_handler();
  start_thread(bystander, NULL);
  doomed(argv[1]);
  puts("survived");
}
