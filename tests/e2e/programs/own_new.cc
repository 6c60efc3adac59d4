// The program replaces operator new. FLIP is C++ too, and must not end up in it.
#include "common.h"

static long requests;

__attribute__((noinline)) void* operator new(size_t size) {
  ++requests;
  return malloc(size);
}

__attribute__((noinline)) void operator delete(void* block) noexcept { free(block); }

TRACED void allocate() {
  void* volatile block = operator new(24);
  operator delete(block);
}

int main() {
  for (int i = 0; i < 200000; ++i) allocate();
  printf("%ld\n", requests);
}
