// Has what an export must get right: threads, recursion, namesakes, untimed calls, sleep and awkward names.
#include <flip/flip.h>

#include "common.h"

namespace {

struct Handle {
  __attribute__((noinline)) Handle* operator->() {
    burn_ms(2);
    return this;
  }
  __attribute__((noinline)) Handle& operator<<(int /*unused*/) {
    burn_ms(2);
    return *this;
  }
  __attribute__((noinline)) int operator<=>(const Handle& /*unused*/) const {
    burn_ms(2);
    return 0;
  }
  volatile int value = 0;
};

}  // namespace

// A region has the same name.
TRACED void twin() { burn_ms(1); }

TRACED void tiny() { spin(20); }

TRACED void many_calls() {
  for (int i = 0; i < 1'000'000; ++i) tiny();
}

TRACED void descend(int depth) {
  burn_ms(1);
  if (depth > 0) descend(depth - 1);
  tiny();
}

TRACED void* worker(void* /*unused*/) {
  descend(3);
  many_calls();
  return nullptr;
}

// Each argument names a region.
int main(int argc, char** argv) {
  const pthread_t thread = start_thread(worker, nullptr);
  Handle handle;
  (handle << 1)->value = handle <=> Handle();
  twin();
  flip_region_begin("twin");
  burn_ms(1);
  flip_region_end("twin");
  descend(5);
  many_calls();
  for (int i = 1; i < argc; ++i) {
    flip_region_begin(argv[i]);
    burn_us(500);
    flip_region_end(argv[i]);
  }
  // Long enough for samples in a function without sleds.
  FOR_CPU_US(60'000, clock_us(CLOCK_MONOTONIC))
  usleep(5000);
  join(thread);
}
