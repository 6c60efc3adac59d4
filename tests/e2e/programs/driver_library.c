// Without sleds: a library that keeps threads of its own, as a device's driver does.
#include "common.h"

static void* sleep_on(void* unused) {
  for (;;) pause();
  return unused;
}

static void* nap(void* unused) {
  usleep(50000);
  return unused;
}

static void* compute(void* unused) {
  burn_ms(300);
  return unused;
}

static void* call_back(void* function) {
  ((void (*)(void))function)();
  return NULL;
}

void drive(void (*function)(void)) {
  start_thread(sleep_on, NULL);
  start_thread(sleep_on, NULL);
  join(start_thread(call_back, (void*)function));
}

void drive_briefly(void) { join(start_thread(nap, NULL)); }
void drive_hard(void) { join(start_thread(compute, NULL)); }
