// Calls an empty function as often as its argument says. `bench/run calls` builds it for each tool.

#include <stdlib.h>

__attribute__((noinline)) void empty(void) { __asm__ volatile(""); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (long i = strtol(argv[1], NULL, 10); i > 0; --i) empty();
}
