// A program with a known call tree, for the tests of `flip report` and `flip select`.
#include <time.h>

#include <cstdio>

#define KEEP __attribute__((noinline, disable_tail_calls))

volatile unsigned long sink;

extern "C" KEEP void tiny() { sink = sink + 1; }

extern "C" KEEP void nap() {
  const timespec length = {0, 50'000'000};
  nanosleep(&length, nullptr);
}

struct Grid {
  KEEP Grid() { tiny(); }

  KEEP void Solve(int) {
    for (int i = 0; i < 20'000'000; ++i) sink = sink * 3 + 1;
  }

  KEEP void Solve(double) {
    for (int i = 0; i < 1'000'000; ++i) tiny();
  }
};

int main() {
  Grid grid;
  for (int i = 0; i < 10; ++i) grid.Solve(i);
  grid.Solve(0.5);
  nap();
  std::puts("done");
}
