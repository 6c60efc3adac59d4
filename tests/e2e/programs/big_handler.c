// With no signal stack, an SA_ONSTACK handler has all of its thread's stack to use.
#include "common.h"

TRACED void on_signal(int signal_number) {
  volatile char frame[2 << 20];
  for (long i = sizeof frame - 1; i >= 0; i -= 512) frame[i] = 1;
}

int main(void) {
  handle(SIGUSR1, on_signal, SA_ONSTACK);
  raise(SIGUSR1);
}
